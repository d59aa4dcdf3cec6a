package sqoop

import (
	"os"
	"strings"
)

// expand replaces each --options-file by its lines, one argument each, as Sqoop does.
func expand(args []string, read func(name string) (string, error)) (expanded []string, _ error) {
	for i := 0; i < len(args); i++ {
		if args[i] != "--options-file" || i+1 == len(args) {
			expanded = append(expanded, args[i])
			continue
		}
		i++
		text, err := read(args[i])
		if err != nil {
			return nil, err
		}
		text = strings.NewReplacer("\ufeff", "", "\\\r\n", "", "\\\n", "").Replace(text)
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
				continue
			}
			if last := len(line) - 1; last > 0 && (line[0] == '"' || line[0] == '\'') && line[last] == line[0] {
				line = line[1:last]
			}
			expanded = append(expanded, line)
		}
	}
	return expanded, nil
}

// LocalFiles names the files of the caller's disk that the arguments mention.
func LocalFiles(args []string) (names []string) {
	args, _ = expand(args, func(name string) (string, error) {
		names = append(names, name)
		text, _ := os.ReadFile(name) // sending it will say what is wrong
		return string(text), nil
	})
	for i, argument := range args {
		option, value, attached := strings.Cut(argument, "=")
		if !attached && i+1 < len(args) {
			value = args[i+1]
		}
		if option == "--password-file" && strings.HasPrefix(value, "file:") {
			names = append(names, value)
		}
		if at, err := parseURL(value); option == "--connect" && err == nil && at.Product == hsqldb {
			if names = append(names, at.Database+".script"); fileExists(at.Database + ".log") {
				names = append(names, at.Database+".log")
			}
		}
	}
	return names
}

func fileExists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}
