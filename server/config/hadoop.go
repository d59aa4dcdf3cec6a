package config

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/mrruntime/schedule"
)

const maxSubstitutions = 20

var (
	siteFiles = []string{"core-site.xml", "hdfs-site.xml", "mapred-site.xml", "yarn-site.xml", "capacity-scheduler.xml"}
	oldNames  = map[string]string{
		"dfs.block.size": "dfs.blocksize", "dfs.name.dir": "dfs.namenode.name.dir", "dfs.data.dir": "dfs.datanode.data.dir",
		"mapred.map.max.attempts": "mapreduce.map.maxattempts", "mapred.map.tasks.speculative.execution": "mapreduce.map.speculative",
	}
	reference = regexp.MustCompile(`\$\{[^}$ ]+\}`)
)

// site holds Hadoop's properties, and notes which of them are used.
type site struct {
	properties map[string]string
	used       map[string]bool
	err        error
}

func readXML[T any](path string) (document T, found bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return document, false, nil
	}
	if err == nil {
		err = xml.Unmarshal(data, &document)
	}
	if err != nil {
		return document, false, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return document, true, nil
}

func readSite(folder string) (*site, error) {
	type configuration struct {
		Properties []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"property"`
	}
	s, files := &site{properties: map[string]string{}, used: map[string]bool{}}, 0
	for _, name := range siteFiles {
		document, found, err := readXML[configuration](filepath.Join(folder, name))
		if err != nil {
			return nil, err
		}
		if found {
			files++
		}
		for _, property := range document.Properties {
			name := strings.TrimSpace(property.Name)
			s.properties[cmp.Or(oldNames[name], name)] = strings.TrimSpace(property.Value)
		}
	}
	if files == 0 {
		return nil, fmt.Errorf("%s holds none of %s", folder, strings.Join(siteFiles, ", "))
	}
	return s, nil
}

// get returns a property with its ${references} filled in.
func (s *site) get(name string) string {
	s.used[name] = true
	text := s.properties[name]
	for range maxSubstitutions {
		at := reference.FindStringIndex(text)
		if at == nil {
			return text
		}
		other := text[at[0]+2 : at[1]-1]
		replacement, known := s.properties[other]
		if variable, ok := strings.CutPrefix(other, "env."); ok && !known {
			replacement, known = os.LookupEnv(variable)
		} else if other == "user.name" && !known {
			replacement, known = os.LookupEnv("USER")
		}
		if !known {
			break
		}
		s.used[other], text = true, text[:at[0]]+replacement+text[at[1]:]
	}
	if reference.MatchString(text) {
		s.err = cmp.Or(s.err, fmt.Errorf("cannot fill in the reference in %s = %s", name, text))
	}
	return text
}

func (s *site) number(name string, absent float64) float64 {
	text := s.get(name)
	if text == "" {
		return absent
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		s.err = cmp.Or(s.err, fmt.Errorf("%s must be a number, not %q", name, text))
	}
	return number
}

// duration reads a time that is in the given unit unless it names one.
func (s *site) duration(name string, unit, absent time.Duration) time.Duration {
	if duration, err := time.ParseDuration(s.get(name)); err == nil {
		return duration
	}
	return time.Duration(s.number(name, float64(absent)/float64(unit)) * float64(unit))
}

func (s *site) has(name string) bool { return s.properties[name] != "" }

func (c *Config) readHadoop(folder string, role Role, settings layers) error {
	s, err := readSite(folder)
	if err != nil {
		return err
	}
	set := func(setting, text, property string) {
		if s.has(property) {
			settings[setting] = value{text, property}
		}
	}
	for property, setting := range map[string]string{
		"dfs.replication": "replication", "dfs.blocksize": "block-size", "dfs.datanode.du.reserved": "reserve",
		"mapreduce.map.maxattempts": "max-attempts", "mapreduce.map.speculative": "speculative",
	} {
		if text := s.get(property); text != "0" {
			set(setting, text, property)
		}
	}
	// Hadoop's zero trash interval means no trash, and its negative resources mean "find out". Skep keeps its defaults.
	if trash := s.duration("fs.trash.interval", time.Minute, 0); trash > 0 {
		set("trash", trash.String(), "fs.trash.interval")
	}
	for property, setting := range map[string][2]string{"yarn.nodemanager.resource.memory-mb": {"memory", "m"}, "yarn.nodemanager.resource.cpu-vcores": {"slots", ""}} {
		if s.number(property, -1) > 0 {
			set(setting[0], s.get(property)+setting[1], property)
		}
	}
	const heartbeat, recheck = "dfs.heartbeat.interval", "dfs.namenode.heartbeat.recheck-interval"
	deadAfter := 10*s.duration(heartbeat, time.Second, 3*time.Second) + 2*s.duration(recheck, time.Millisecond, 5*time.Minute)
	set("dead-after", deadAfter.String(), heartbeat)
	set("dead-after", deadAfter.String(), recheck)
	dataProperty := "dfs.datanode.data.dir"
	if role.Is(Master) {
		dataProperty = "dfs.namenode.name.dir"
		set("http", s.get("dfs.namenode.http-address"), "dfs.namenode.http-address")
	}
	set("data", dataFolder(s.get(dataProperty)), dataProperty)
	if err := c.readScheduler(s, folder, settings); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(s.properties)) {
		if !s.used[name] {
			c.Ignored = append(c.Ignored, name)
		}
	}
	return s.err
}

// dataFolder is a folder of Skep's own inside the first of Hadoop's, so that Hadoop's files are left alone.
func dataFolder(folders string) string {
	first, _, _ := strings.Cut(folders, ",")
	first = strings.TrimSpace(first[strings.IndexByte(first, ']')+1:])
	return filepath.Join(strings.TrimPrefix(first, "file:"), "skep")
}

func (c *Config) readScheduler(s *site, folder string, settings layers) error {
	const class, capacity = "yarn.resourcemanager.scheduler.class", "yarn.scheduler.capacity.root"
	switch name := s.get(class); {
	case strings.HasSuffix(name, "FifoScheduler"):
		settings["scheduler"] = value{string(schedule.FIFO), class}
	case strings.HasSuffix(name, "FairScheduler"):
		settings["scheduler"] = value{string(schedule.Fair), class}
		file := cmp.Or(s.get("yarn.scheduler.fair.allocation.file"), "fair-scheduler.xml")
		if !filepath.IsAbs(file) {
			file = filepath.Join(folder, file)
		}
		root, _, err := readXML[fairQueue](file)
		root.Name, c.Queues = "", nil
		c.addFairQueues(root, 1)
		return err
	case strings.HasSuffix(name, "CapacityScheduler") || name == "" && s.has(capacity+".queues"):
		settings["scheduler"] = value{string(schedule.Capacity), class}
		c.Queues = capacityQueues(s, capacity, 100, 100)
	case name != "":
		return fmt.Errorf("%s names an unknown scheduler, %s", class, name)
	}
	return nil
}

// capacityQueues flattens the tree of queues: a leaf's share is the product of the shares above it.
func capacityQueues(s *site, parent string, share, limit float64) (leaves []schedule.Queue) {
	for name := range strings.SplitSeq(s.get(parent+".queues"), ",") {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		path := parent + "." + name
		queue := schedule.Queue{Name: name, Weight: max(0.001, share*s.number(path+".capacity", 100)/100), MaxPercent: limit}
		if most := s.number(path+".maximum-capacity", -1); most > 0 {
			queue.MaxPercent *= most / 100
		}
		if s.has(path + ".queues") {
			leaves = append(leaves, capacityQueues(s, path, queue.Weight, queue.MaxPercent)...)
			continue
		}
		if queue.MaxRunningJobs = int(s.number(path+".max-parallel-apps", 0)); queue.MaxPercent == 100 {
			queue.MaxPercent = 0
		}
		leaves = append(leaves, queue)
	}
	return leaves
}

type fairQueue struct {
	Name         string      `xml:"name,attr"`
	Weight       float64     `xml:"weight"`
	MinResources string      `xml:"minResources"`
	MaxRunning   int         `xml:"maxRunningApps"`
	Children     []fairQueue `xml:"queue"`
	Others       []struct {
		XMLName xml.Name
	} `xml:",any"`
}

var virtualCores = regexp.MustCompile(`(\d+)\s*vcores|vcores\s*=\s*(\d+)`)

// addFairQueues flattens the tree of queues: the children of one share its weight.
func (c *Config) addFairQueues(parent fairQueue, weight float64) {
	for _, other := range parent.Others {
		c.Ignored = append(c.Ignored, strings.TrimSpace("fair scheduler <"+other.XMLName.Local+"> "+parent.Name))
	}
	total := 0.0
	for _, child := range parent.Children {
		total += cmp.Or(child.Weight, 1)
	}
	for _, child := range parent.Children {
		share := cmp.Or(child.Weight, 1)
		if parent.Name != "" && parent.Name != "root" {
			child.Name, share = parent.Name+"."+child.Name, weight*share/total
		}
		if c.addFairQueues(child, share); len(child.Children) == 0 {
			queue := schedule.Queue{Name: child.Name, Weight: share, MaxRunningJobs: child.MaxRunning}
			if cores := virtualCores.FindStringSubmatch(child.MinResources); cores != nil {
				queue.MinSlots, _ = strconv.Atoi(cores[1] + cores[2])
			}
			c.Queues = append(c.Queues, queue)
		}
	}
}
