package app

import (
	"errors"
	"strings"
	"time"

	"skep/workflow/el"
)

// Bundle is a bundle.xml with its job's properties.
type Bundle struct {
	Name string
	// KickOff is zero if the bundle starts only when it is told to.
	KickOff time.Time
	Members []Member
}

// Member is one of a bundle's coordinators.
type Member struct {
	Name       string
	Properties Properties
}

// ReadBundle leaves out the coordinators that are not enabled.
func ReadBundle(root *Element, properties Properties) (*Bundle, error) {
	scope := el.Scope{Variable: properties.Variable, Functions: []map[string]el.Function{{"bundle:conf": properties.Conf()}}}
	root, err := root.Map(func(text string) (string, error) {
		if strings.Contains(text, "coord:") {
			return text, nil // It is for the coordinator to evaluate.
		}
		return scope.Expand(text)
	})
	if err != nil {
		return nil, err
	}
	b, names := &Bundle{Name: root.Attribute("name")}, map[string]bool{}
	if kickOff := root.Child("controls").Text("kick-off-time"); kickOff != "" && kickOff != "NOW" {
		b.KickOff, err = el.ParseTime(kickOff)
	}
	for _, e := range root.All("coordinator") {
		member := Member{e.Attribute("name"), Merge(properties, e.Child("configuration").Properties(), Properties{CoordinatorPath: e.Text("app-path")})}
		if delete(member.Properties, BundlePath); names[member.Name] {
			err = errors.Join(err, e.Errorf("the bundle has two coordinators named %s", member.Name))
		}
		if names[member.Name] = true; !strings.EqualFold(e.Attribute("enabled"), "false") {
			b.Members = append(b.Members, member)
		}
	}
	if b.Members == nil {
		err = errors.Join(err, root.Errorf("the bundle has no coordinator that is enabled"))
	}
	return b, errors.Join(err, root.Allow("parameters controls coordinator"))
}
