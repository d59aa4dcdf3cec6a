// Package streaming is Hadoop Streaming: jobs whose mapper, combiner and reducer are programs that read and write lines.
// It owns the flags and properties, the splits, and the records' way through the programs. Attempts and the shuffle are
// mrruntime's, the sort and the merge exec's, and the processes exec/program's.
package streaming

// Usage is the help of "skep streaming".
const Usage = `  -input PATH           a file, folder or pattern in the DFS; may be repeated
  -output PATH          a folder that does not exist yet
  -mapper COMMAND       a program and its arguments; no shell reads them
  -combiner COMMAND
  -reducer COMMAND      NONE leaves the mappers' output unsorted
  -numReduceTasks N     1 by default
  -file FILE            ships a local file to each task's folder
  -cmdenv NAME=VALUE
  -inputformat CLASS    TextInputFormat, KeyValueTextInputFormat, NLineInputFormat or SequenceFileInputFormat
  -outputformat CLASS   TextOutputFormat or NullOutputFormat
  -partitioner CLASS    HashPartitioner, KeyFieldBasedPartitioner or TotalOrderPartitioner
  -lazyOutput           makes no empty part files

These come first:
  -D NAME=VALUE         a job property
  -files A,B#NAME       ships local or hdfs:// files and folders
  -archives A,B#NAME    ships .zip, .jar, .tar or .tgz files, and unpacks them

Example:
  skep streaming -files urls.py -input logs -output counts -mapper urls.py -reducer 'uniq -c'`
