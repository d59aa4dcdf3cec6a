package app

import (
	"errors"
	"slices"
	"strings"
)

// StartNode is the name of the node that <start> stands for.
const StartNode = ":start:"

// Workflow is a workflow.xml whose graph is sound.
type Workflow struct {
	Root *Element
	// Nodes are in the order of the file.
	Nodes  []*Node
	byName map[string]*Node
}

// Node is a start, end, kill, decision, fork, join or action: its element's name says which.
type Node struct {
	*Element
	ID string
	// Edges are an action's ok and then its error, and a decision's cases and then its default.
	Edges []Edge
	// Work is the element that says what an action does.
	Work *Element
	// Branches is how many paths meet at a join.
	Branches int
}

// Edge is a transition. Its Label is ok, error, case, default or path, or "" for a node's only one.
type Edge struct{ To, Label, Condition string }

// Node finds a node by its name.
func (w *Workflow) Node(name string) *Node { return w.byName[name] }

// Type is the kind of an action, or else of the node.
func (n *Node) Type() string {
	if n.Work != nil {
		return n.Work.Name
	}
	return n.Name
}

// ReadWorkflow checks the graph. Without strictForks, a fork's paths may leave it.
func ReadWorkflow(root *Element, strictForks bool) (*Workflow, error) {
	w := &Workflow{Root: root, byName: map[string]*Node{}}
	err := root.Allow("parameters global credentials start end kill decision fork join action info")
	for _, e := range root.All("start", "end", "kill", "decision", "fork", "join", "action") {
		node, nodeErr := readNode(e)
		if w.byName[node.ID] != nil {
			nodeErr = e.Errorf("the node %s is defined twice", node.ID)
		}
		w.byName[node.ID], w.Nodes, err = node, append(w.Nodes, node), errors.Join(err, nodeErr)
	}
	if len(root.All("start")) != 1 || len(root.All("end")) != 1 {
		err = errors.Join(err, root.Errorf("a workflow has one <start> and one <end>"))
	}
	for _, node := range w.Nodes {
		for _, edge := range node.Edges {
			if w.byName[edge.To] == nil || edge.To == StartNode {
				err = errors.Join(err, node.Errorf("%s leads to %q, which is not a node", node.ID, edge.To))
			}
		}
	}
	if err == nil {
		err = w.checkAcyclic()
	}
	if err == nil {
		pairing := forkPairing{w, strictForks, map[visit]bool{}, map[*Node]*Node{}}
		err = pairing.walk(w.byName[StartNode], nil)
	}
	return w, err
}

func readNode(e *Element) (*Node, error) {
	node := &Node{Element: e, ID: e.Attribute("name")}
	add := func(from *Element, label, attribute string) {
		node.Edges = append(node.Edges, Edge{To: from.Attribute(attribute), Label: label})
	}
	var err error
	switch e.Name {
	case "start":
		node.ID = StartNode
		add(e, "", "to")
	case "join":
		add(e, "", "to")
	case "fork":
		for _, path := range e.All("path") {
			add(path, "path", "start")
		}
		if err = e.Allow("path"); node.Edges == nil {
			err = e.Errorf("the fork %s has no <path>", node.ID)
		}
	case "decision":
		for _, choice := range e.Child("switch").All("case") {
			node.Edges = append(node.Edges, Edge{To: choice.Attribute("to"), Label: "case", Condition: choice.Content})
		}
		add(e.Child("switch").Child("default"), "default", "to")
		err = e.Child("switch").Allow("case default")
	case "action":
		add(e.Child("ok"), "ok", "to")
		add(e.Child("error"), "error", "to")
		work := slices.DeleteFunc(e.All(), func(child *Element) bool { return child.Name == "ok" || child.Name == "error" || child.Name == "info" })
		if len(work) != 1 {
			return node, e.Errorf("the action %s must do exactly one thing", node.ID)
		}
		node.Work = work[0]
	}
	if node.ID == "" {
		err = e.Errorf("<%s> needs a name", e.Name)
	}
	return node, err
}

func (w *Workflow) checkAcyclic() error {
	done := map[*Node]bool{}
	var path []string
	var enter func(*Node) error
	enter = func(node *Node) error {
		finished, seen := done[node]
		if finished {
			return nil
		}
		if path = append(path, node.ID); seen {
			return node.Errorf("the workflow has a cycle: %s", strings.Join(path[slices.Index(path, node.ID):], " -> "))
		}
		done[node] = false
		for _, edge := range node.Edges {
			if err := enter(w.byName[edge.To]); err != nil {
				return err
			}
		}
		done[node], path = true, path[:len(path)-1]
		return nil
	}
	for _, node := range w.Nodes {
		if err := enter(node); err != nil {
			return err
		}
	}
	return nil
}

// visit is a node as it is reached within a fork, which may be nil.
type visit struct{ node, fork *Node }

// forkPairing finds the join of each fork.
type forkPairing struct {
	*Workflow
	strict bool
	seen   map[visit]bool
	joins  map[*Node]*Node
}

func (p forkPairing) walk(node, fork *Node) error {
	if p.seen[visit{node, fork}] {
		return nil
	}
	p.seen[visit{node, fork}] = true
	switch {
	case node.Name == "end" && fork != nil && p.strict:
		return fork.Errorf("a path of the fork %s reaches the end without a join", fork.ID)
	case node.Name == "join" && fork != nil:
		return p.pair(fork, node)
	case node.Name == "join" && p.strict:
		return node.Errorf("the join %s has no fork", node.ID)
	case node.Name == "fork":
		if err := p.walkOn(node, node); err != nil || p.joins[node] == nil {
			return err
		}
		node = p.joins[node]
	}
	return p.walkOn(node, fork)
}

func (p forkPairing) walkOn(node, fork *Node) error {
	for _, edge := range node.Edges {
		if err := p.walk(p.byName[edge.To], fork); err != nil {
			return err
		}
	}
	return nil
}

func (p forkPairing) pair(fork, join *Node) error {
	switch other := p.joins[fork]; {
	case other != nil && p.strict:
		return fork.Errorf("the paths of the fork %s end in two joins, %s and %s", fork.ID, other.ID, join.ID)
	case join.Branches != 0 && p.strict:
		return join.Errorf("the join %s closes two forks", join.ID)
	}
	p.joins[fork], join.Branches = join, len(fork.Edges)
	return nil
}
