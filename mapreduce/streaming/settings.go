package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/dfs"
	"skep/exec/program"
)

// Limits on a job.
const (
	maxReducers = 10_000
	maxMaps     = 100_000
)

// The classes that Skep has the behaviour of, by the last part of their names.
const (
	textInput      = "TextInputFormat"
	keyValueInput  = "KeyValueTextInputFormat"
	nLineInput     = "NLineInputFormat"
	sequenceInput  = "SequenceFileInputFormat"
	sequenceAsText = "SequenceFileAsTextInputFormat"

	hashPartitioner  = "HashPartitioner"
	fieldPartitioner = "KeyFieldBasedPartitioner"
	totalPartitioner = "TotalOrderPartitioner"
	// numberPartitioner sends a key to the reducer whose number it starts with.
	numberPartitioner = "LeadingNumberPartitioner"
)

// settings is a job as its tasks know it.
type settings struct {
	Properties properties
	Env        []string
	Shipped    []program.File
	// A step without a command passes its records on.
	Mapper, Combiner, Reducer step
	Reducers                  int
	Timeout                   time.Duration
	IgnoresExitStatus         bool

	InputFormat    string
	InputSeparator string

	Partitioner string
	// Hashed are the parts of a key that a KeyFieldBasedPartitioner looks at, and Compared those that order it.
	Hashed, Compared keyFields
	// NumericKeys is set if keys are Hadoop's LongWritable or IntWritable.
	NumericKeys bool
	// Bounds are the first keys of all reducers but the first, if the user gave them.
	Bounds [][]byte

	OutputSeparator, OutputCodec string
	DiscardsOutput, Lazy         bool
	StagingToken                 []byte
}

// step is a program, with the form of its lines.
type step struct {
	Command []string
	// RunsWithoutInput is for a mapper. Hadoop throws away what the others print when they have no input.
	RunsWithoutInput bool
	// In is what stands between a key and its value. The program is given only one of them if OnlyKeys or OnlyValues.
	In                   string
	OnlyKeys, OnlyValues bool
	// Its lines are cut at the KeyFields'th Out. With KeyFields zero, they are keys and have no values.
	Out       string
	KeyFields int
}

// phase is how the tasks of one stage are scheduled.
type phase struct {
	attempts    int
	speculative bool
}

// request is a job as its driver knows it.
type request struct {
	settings
	name, queue, output, boundsFile string
	inputs                          []string
	shipments                       []shipment
	maps, linesPerMap               int
	minSplit, maxSplit              int64
	recursive, marksSuccess         bool
	partPrefix                      string
	mapping, reducing               phase
}

// reading takes properties apart, and keeps the first mistake.
type reading struct {
	properties
	err error
}

func (r *reading) fail(format string, args ...any) {
	r.err = cmp.Or(r.err, fmt.Errorf(format, args...))
}

func (r *reading) text(name string) string { return strings.TrimSpace(r.properties[name]) }

func (r *reading) number(name string, otherwise, least, most int64) int64 {
	if r.text(name) == "" {
		return otherwise
	}
	value, err := strconv.ParseInt(r.text(name), 10, 64)
	if err != nil || value < least || value > most {
		r.fail("%s must be a whole number from %d to %d, not %q", name, least, most, r.text(name))
		return otherwise
	}
	return value
}

func (r *reading) flag(name string, otherwise bool) bool {
	switch strings.ToLower(r.text(name)) {
	case "true":
		return true
	case "false":
		return false
	case "":
	default:
		r.fail("%s must be true or false, not %q", name, r.text(name))
	}
	return otherwise
}

// separator also takes the two characters \t, since a tab is hard to type.
func (r *reading) separator(name string) string {
	return strings.ReplaceAll(cmp.Or(r.properties[name], "\t"), `\t`, "\t")
}

func lastPart(class string) string { return class[strings.LastIndex(class, ".")+1:] }

// class gives one of the known classes. The first is the default.
func (r *reading) class(name string, known ...string) string {
	class := cmp.Or(lastPart(r.text(name)), known[0])
	if !slices.Contains(known, class) {
		r.fail("the Java class %s is not supported as %s: Skep runs no Java, and has %s", r.text(name), name, strings.Join(known, ", "))
	}
	return class
}

var javaClass = regexp.MustCompile(`^([a-z]\w*\.){2,}[A-Z][\w$]+$`)

func (r *reading) command(property, classProperty string, identities ...string) []string {
	command := r.text(property)
	r.class(classProperty, slices.Concat(identities, []string{"PipeMapper", "PipeReducer", "PipeCombiner"})...)
	if command == "aggregate" {
		r.fail("the reducer aggregate is not supported: give a program that adds up its sorted lines")
	}
	if javaClass.MatchString(command) {
		r.class(property, identities...)
		return nil
	}
	words, err := splitCommand(command)
	r.err = cmp.Or(r.err, err)
	return words
}

func (r *reading) onlyKeys(property string) bool {
	form := strings.ToLower(r.text(property))
	if form != "" && form != "text" && form != "keyonlytext" {
		r.fail("%s=%s is not supported: programs read and write text or keyonlytext", property, form)
	}
	return form == "keyonlytext"
}

func (r *reading) step(side string, command []string) step {
	prefix := "stream." + side
	s := step{
		Command: command, In: r.separator(prefix + ".input.field.separator"), OnlyKeys: r.onlyKeys(prefix + ".input"),
		Out: r.separator(prefix + ".output.field.separator"), KeyFields: int(r.number("stream.num."+side+".output.key.fields", 1, 1, math.MaxInt32)),
	}
	if r.onlyKeys(prefix + ".output") {
		s.KeyFields = 0
	}
	return s
}

func (r *reading) phase(side string) phase {
	return phase{int(r.number("mapreduce."+side+".maxattempts", 0, 1, 100)), r.flag("mapreduce."+side+".speculative", true)}
}

func (r *reading) keyFields(options string) keyFields {
	fields, err := parseKeyFields(options)
	fields.Separator, r.err = r.separator("mapreduce.map.output.key.field.separator"), cmp.Or(r.err, err)
	return fields
}

// newRequest checks all that can be checked without looking at files.
func newRequest(args []string, given map[string]string) (*request, error) {
	f, err := parseFlags(args)
	if err != nil {
		return nil, err
	}
	r := &reading{properties: properties{}}
	r.setAll(given)
	r.setAll(f.properties)
	if f.inputs != nil {
		r.set(inputProperty, strings.Join(f.inputs, ","))
	}
	if r.text(reducerProperty) == "NONE" {
		r.properties[reducerProperty], r.properties[reducersProperty] = "", "0"
	}
	q := &request{shipments: f.shipments, queue: strings.TrimPrefix(r.text("mapreduce.job.queuename"), "root."), mapping: r.phase("map"), reducing: r.phase("reduce")}
	q.Properties, q.Env = r.properties, append(strings.Fields(r.text("stream.addenvironment")), f.env...)
	q.readInput(r)
	q.readPrograms(r)
	q.readOrder(r)
	q.readOutput(r)
	q.name = cmp.Or(r.text("mapreduce.job.name"), fmt.Sprintf("streaming %s -> %s", r.text(inputProperty), q.output))
	r.set(reducersProperty, strconv.Itoa(q.Reducers))
	return q, r.err
}

func (q *request) readInput(r *reading) {
	const prefix = "mapreduce.input."
	q.inputs, q.recursive = dfs.SplitList(r.text(inputProperty)), r.flag(prefix+"fileinputformat.input.dir.recursive", false)
	q.InputFormat = r.class(inputFormatProperty, textInput, keyValueInput, nLineInput, sequenceInput, sequenceAsText)
	q.InputSeparator = r.separator(prefix + "keyvaluelinerecordreader.key.value.separator")[:1]
	q.linesPerMap = int(r.number(prefix+"lineinputformat.linespermap", 1, 1, math.MaxInt32))
	q.maps = int(r.number("mapreduce.job.maps", 1, 0, maxMaps))
	q.minSplit, q.maxSplit = r.number(prefix+"fileinputformat.split.minsize", 1, 0, math.MaxInt64), r.number(prefix+"fileinputformat.split.maxsize", 0, 1, math.MaxInt64)
	for _, unsupported := range []string{"textinputformat.record.delimiter", "stream.recordreader.class", "mapreduce.job.output.group.comparator.class"} {
		if r.properties[unsupported] != "" {
			r.fail("%s is not supported", unsupported)
		}
	}
	for _, kind := range []string{"files", "archives"} {
		for _, name := range dfs.SplitList(r.text("mapreduce.job.cache." + kind)) {
			q.shipments = append(q.shipments, newShipment(name, true, kind == "archives"))
		}
	}
}

func (q *request) readPrograms(r *reading) {
	q.Mapper = r.step("map", r.command(mapperProperty, "mapreduce.job.map.class", "IdentityMapper", "Mapper"))
	q.Reducer = r.step("reduce", r.command(reducerProperty, "mapreduce.job.reduce.class", "IdentityReducer", "Reducer"))
	q.Combiner = r.step("reduce", r.command(combinerProperty, "mapreduce.job.combine.class", "IdentityReducer", "Reducer"))
	if q.Mapper.Out == q.Combiner.In {
		// A combiner that repeats its lines must not change their keys.
		q.Combiner.Out, q.Combiner.KeyFields = q.Mapper.Out, q.Mapper.KeyFields
	}
	q.Mapper.RunsWithoutInput, q.Mapper.OnlyValues = true, r.flag("stream.map.input.ignoreKey", q.InputFormat == textInput)
	q.Reducers = int(r.number(reducersProperty, 1, 0, maxReducers))
	q.Timeout = time.Duration(r.number("mapreduce.task.timeout", 600_000, 0, math.MaxInt64/1_000_000)) * time.Millisecond
	q.IgnoresExitStatus = !r.flag("stream.non.zero.exit.is.failure", true)
}

func (q *request) readOrder(r *reading) {
	q.Partitioner = r.class(partitionerProperty, hashPartitioner, fieldPartitioner, totalPartitioner, numberPartitioner)
	options := r.text("mapreduce.partition.keypartitioner.options")
	if count := r.number("num.key.fields.for.partition", 0, 0, math.MaxInt32); count > 0 {
		options = fmt.Sprint("-k1,", count)
	}
	q.Hashed, q.boundsFile = r.keyFields(options), r.text("mapreduce.totalorderpartitioner.path")
	keyClass := lastPart(cmp.Or(r.text("mapreduce.map.output.key.class"), r.text("mapreduce.job.output.key.class")))
	q.NumericKeys = q.Mapper.Command == nil &&
		(q.InputFormat == textInput || q.InputFormat == nLineInput || q.InputFormat == sequenceInput && (keyClass == "LongWritable" || keyClass == "IntWritable"))
	if r.class("mapreduce.job.output.key.comparator.class", "Text$Comparator", "KeyFieldBasedComparator") == "KeyFieldBasedComparator" {
		q.Compared = r.keyFields(r.text("mapreduce.partition.keycomparator.options"))
	} else if q.NumericKeys {
		q.Compared = r.keyFields("-n")
	}
}

var codecExtensions = map[string]string{"DefaultCodec": ".deflate", "DeflateCodec": ".deflate", "GzipCodec": ".gz", "ZStandardCodec": ".zst"}

func (q *request) readOutput(r *reading) {
	const compress = "mapreduce.output.fileoutputformat.compress"
	q.output, q.Lazy, q.marksSuccess = r.text(outputProperty), r.flag(lazyProperty, false), r.flag("mapreduce.fileoutputcommitter.marksuccessfuljobs", true)
	q.DiscardsOutput = r.class(outputFormatProperty, "TextOutputFormat", "NullOutputFormat") == "NullOutputFormat"
	q.OutputSeparator = r.separator("mapreduce.output.textoutputformat.separator")
	if r.flag(compress, false) {
		q.OutputCodec = codecExtensions[r.class(compress+".codec", "DefaultCodec", "DeflateCodec", "GzipCodec", "ZStandardCodec")]
	}
	q.partPrefix = "part-"
	if q.Reducers > 0 && r.flag("mapred.reducer.new-api", false) {
		q.partPrefix = "part-r-"
	} else if q.Reducers == 0 && r.flag("mapred.mapper.new-api", false) {
		q.partPrefix = "part-m-"
	}
}

func (q *request) checkComplete() error {
	if len(q.inputs) == 0 || q.output == "" {
		return errors.New("a job needs -input and -output")
	}
	return nil
}

func (s *settings) runsPrograms() bool {
	return s.Mapper.Command != nil || s.Combiner.Command != nil || s.Reducer.Command != nil
}

// samples reports whether the reducers' ranges come from the mappers' output.
func (s *settings) samples() bool {
	return s.Partitioner == totalPartitioner && s.Bounds == nil && s.Reducers > 1
}
