package streaming

import (
	"maps"
	"slices"
	"strings"
)

// The properties that are named in more than one place.
const (
	inputProperty        = "mapreduce.input.fileinputformat.inputdir"
	outputProperty       = "mapreduce.output.fileoutputformat.outputdir"
	mapperProperty       = "stream.map.streamprocessor"
	combinerProperty     = "stream.combine.streamprocessor"
	reducerProperty      = "stream.reduce.streamprocessor"
	reducersProperty     = "mapreduce.job.reduces"
	inputFormatProperty  = "mapreduce.job.inputformat.class"
	outputFormatProperty = "mapreduce.job.outputformat.class"
	partitionerProperty  = "mapreduce.job.partitioner.class"
	lazyProperty         = "mapreduce.output.lazyoutput"
)

var ioProperties = []string{"stream.map.input", "stream.map.output", "stream.reduce.input", "stream.reduce.output"}

// newNames gives today's name for each of Hadoop's older ones.
var newNames = map[string]string{
	"mapred.input.dir":                   inputProperty,
	"mapred.output.dir":                  outputProperty,
	"mapred.reduce.tasks":                reducersProperty,
	"mapred.input.format.class":          inputFormatProperty,
	"mapreduce.inputformat.class":        inputFormatProperty,
	"mapred.output.format.class":         outputFormatProperty,
	"mapreduce.outputformat.class":       outputFormatProperty,
	"mapred.partitioner.class":           partitionerProperty,
	"mapreduce.partitioner.class":        partitionerProperty,
	"mapred.mapper.class":                "mapreduce.job.map.class",
	"mapreduce.map.class":                "mapreduce.job.map.class",
	"mapred.combiner.class":              "mapreduce.job.combine.class",
	"mapreduce.combine.class":            "mapreduce.job.combine.class",
	"mapred.reducer.class":               "mapreduce.job.reduce.class",
	"mapreduce.reduce.class":             "mapreduce.job.reduce.class",
	"mapred.map.tasks":                   "mapreduce.job.maps",
	"mapred.job.name":                    "mapreduce.job.name",
	"mapred.job.queue.name":              "mapreduce.job.queuename",
	"mapred.task.timeout":                "mapreduce.task.timeout",
	"mapred.map.max.attempts":            "mapreduce.map.maxattempts",
	"mapred.reduce.max.attempts":         "mapreduce.reduce.maxattempts",
	"mapred.min.split.size":              "mapreduce.input.fileinputformat.split.minsize",
	"mapred.max.split.size":              "mapreduce.input.fileinputformat.split.maxsize",
	"mapred.input.dir.recursive":         "mapreduce.input.fileinputformat.input.dir.recursive",
	"mapred.cache.files":                 "mapreduce.job.cache.files",
	"mapred.cache.archives":              "mapreduce.job.cache.archives",
	"mapred.output.compress":             "mapreduce.output.fileoutputformat.compress",
	"mapred.output.compression.codec":    "mapreduce.output.fileoutputformat.compress.codec",
	"mapred.textoutputformat.separator":  "mapreduce.output.textoutputformat.separator",
	"mapred.output.key.class":            "mapreduce.job.output.key.class",
	"mapred.mapoutput.key.class":         "mapreduce.map.output.key.class",
	"mapred.output.key.comparator.class": "mapreduce.job.output.key.comparator.class",

	"mapred.output.value.groupfn.class":         "mapreduce.job.output.group.comparator.class",
	"mapred.map.tasks.speculative.execution":    "mapreduce.map.speculative",
	"mapred.reduce.tasks.speculative.execution": "mapreduce.reduce.speculative",
	"mapred.text.key.comparator.options":        "mapreduce.partition.keycomparator.options",
	"mapred.text.key.partitioner.options":       "mapreduce.partition.keypartitioner.options",
	"map.output.key.field.separator":            "mapreduce.map.output.key.field.separator",
	"key.value.separator.in.input.line":         "mapreduce.input.keyvaluelinerecordreader.key.value.separator",
	"mapred.line.input.format.linespermap":      "mapreduce.input.lineinputformat.linespermap",
	"total.order.partitioner.path":              "mapreduce.totalorderpartitioner.path",

	"mapred.job.id":         "mapreduce.job.id",
	"mapred.tip.id":         "mapreduce.task.id",
	"mapred.task.id":        "mapreduce.task.attempt.id",
	"mapred.task.is.map":    "mapreduce.task.ismap",
	"mapred.task.partition": "mapreduce.task.partition",
	"map.input.file":        "mapreduce.map.input.file",
	"map.input.start":       "mapreduce.map.input.start",
	"map.input.length":      "mapreduce.map.input.length",
	"user.name":             "mapreduce.job.user.name",
}

// properties are a job's, by their new names.
type properties map[string]string

func (p properties) set(name, value string) {
	if renamed, old := newNames[name]; old {
		name = renamed
	}
	p[name] = value
}

// setAll lets a new name win over an old one.
func (p properties) setAll(values map[string]string) {
	for _, old := range []bool{true, false} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if (newNames[name] != "") == old {
				p.set(name, values[name])
			}
		}
	}
}

// maxVariableBytes keeps a long list of inputs from making the environment larger than the system allows.
const maxVariableBytes = 32 << 10

// environment has each property under all its names.
func (p properties) environment() (entries []string) {
	add := func(name, value string) {
		name = strings.Map(func(r rune) rune {
			if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
				return r
			}
			return '_'
		}, name)
		value, _, _ = strings.Cut(value[:min(len(value), maxVariableBytes)], "\x00")
		entries = append(entries, name+"="+value)
	}
	for old, renamed := range newNames {
		if value, set := p[renamed]; set {
			add(old, value)
		}
	}
	for name, value := range p {
		add(name, value)
	}
	return entries
}
