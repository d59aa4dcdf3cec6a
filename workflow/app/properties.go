package app

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"

	"skep/workflow/el"
)

// Properties are a job's configuration.
type Properties map[string]string

// The properties that say what a job is, and whose.
const (
	WorkflowPath    = "oozie.wf.application.path"
	CoordinatorPath = "oozie.coord.application.path"
	BundlePath      = "oozie.bundle.application.path"
	UserName        = "user.name"
)

// MaxPropertiesBytes bounds a job's properties, once their references have been replaced.
const MaxPropertiesBytes = 1 << 20

// ParseProperties reads Java's format. Blanks at the end of a value go, as they do in Hadoop's <configuration>.
func ParseProperties(data []byte) (Properties, error) {
	text, loader := DecodeText(data), properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	if !utf8.ValidString(text) {
		loader.Encoding = properties.ISO_8859_1
	}
	loaded, err := loader.LoadBytes([]byte(text + "\n"))
	if err != nil {
		return nil, err
	}
	values := Properties(loaded.Map())
	for name, value := range values {
		values[name] = strings.TrimSpace(value)
	}
	return values, nil
}

// ParseConfiguration reads a document that is Hadoop's <configuration>.
func ParseConfiguration(data []byte) (Properties, error) {
	root, err := ParseXML(DecodeText(data))
	if err == nil && root.Name != "configuration" {
		err = root.Errorf("expected <configuration>, not <%s>", root.Name)
	}
	return root.Properties(), err
}

// Properties reads the <property> children.
func (e *Element) Properties() Properties {
	values := Properties{}
	for _, property := range e.All("property") {
		values[property.Text("name")] = property.Text("value")
	}
	return values
}

// Merge joins properties, of which the later win.
func Merge(layers ...Properties) Properties {
	merged := Properties{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

var propertyReference = regexp.MustCompile(`\$\{[^${} ]+\}`)

// Resolved replaces references to other properties, and leaves those to no property as they are.
func (p Properties) Resolved() (Properties, error) {
	const maxSubstitutions = 20
	resolved, total := Properties{}, 0
	for _, name := range slices.Sorted(maps.Keys(p)) {
		value := p[name]
		for depth, before := 0, ""; value != before; depth++ {
			size := total + len(name) + len(value)
			before, value = value, propertyReference.ReplaceAllStringFunc(value, func(reference string) string {
				other, defined := p[reference[2:len(reference)-1]]
				if size += len(other); !defined || size > MaxPropertiesBytes {
					return reference
				}
				return other
			})
			if size > MaxPropertiesBytes {
				return nil, fmt.Errorf("the job's properties take more than %d bytes", MaxPropertiesBytes)
			}
			if depth == maxSubstitutions {
				return nil, fmt.Errorf("the property %s refers to itself", name)
			}
		}
		resolved[name], total = value, total+len(name)+len(value)
	}
	return resolved, nil
}

// WithParameters adds the defaults of a definition's <parameters>, and needs those that have none.
func (p Properties) WithParameters(root *Element) (Properties, error) {
	defaults := Properties{}
	var missing []string
	for _, parameter := range root.Child("parameters").All("property") {
		name := parameter.Text("name")
		if _, given := p[name]; parameter.Child("value") != nil {
			defaults[name] = parameter.Text("value")
		} else if !given {
			missing = append(missing, name)
		}
	}
	resolved, err := Merge(defaults, p).Resolved()
	if missing != nil && err == nil {
		err = MissingParameters(missing)
	}
	return resolved, err
}

// MissingParameters is the error of parameters that have no value. The properties that come with it are otherwise complete.
type MissingParameters []string

func (m MissingParameters) Error() string {
	return "these parameters need a value: " + strings.Join(m, ", ")
}

// Variable is for el.Scope.
func (p Properties) Variable(name string) (el.Value, error) {
	if value, defined := p[name]; defined {
		return el.Text(value), nil
	}
	return nil, nil
}

// Conf is wf:conf and its kin, which give nothing for a property that is missing.
func (p Properties) Conf() el.Function {
	return el.Function{Arity: 1, Call: func(a *el.Args) el.Value { return el.Text(p[a.Text(0)]) }}
}

// Constant is a function without arguments.
func Constant(text string) el.Function {
	return el.Function{Call: func(*el.Args) el.Value { return el.Text(text) }}
}
