package manifest

import (
	"text/template"
	"text/template/parse"
)

// An action is a pair of braces with a pipeline in it.
type action struct {
	kind parse.NodeType
	pipe *parse.PipeNode
	// dot is the `with` or `range` that has set the dot here. If it is nil, the dot is $.
	dot *action
}

// actionsOf lists the actions in every branch of a template, and of those that it defines.
func actionsOf(t *template.Template) (all []*action) {
	for _, defined := range t.Templates() {
		all = appendActions(all, defined.Root, nil)
	}
	return all
}

func appendActions(all []*action, list *parse.ListNode, dot *action) []*action {
	if list == nil {
		return all
	}
	branch := func(n *parse.BranchNode) {
		a := &action{n.NodeType, n.Pipe, dot}
		inner := a
		if n.NodeType == parse.NodeIf {
			inner = dot
		}
		all = appendActions(append(all, a), n.List, inner)
		all = appendActions(all, n.ElseList, dot)
	}
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.ActionNode:
			all = append(all, &action{n.NodeType, n.Pipe, dot})
		case *parse.TemplateNode:
			all = append(all, &action{n.NodeType, n.Pipe, dot})
		case *parse.IfNode:
			branch(&n.BranchNode)
		case *parse.WithNode:
			branch(&n.BranchNode)
		case *parse.RangeNode:
			branch(&n.BranchNode)
		}
	}
	return all
}

// operandsOf lists the functions and arguments in a pipeline, with those in parentheses.
func operandsOf(pipe *parse.PipeNode) (operands []parse.Node) {
	if pipe == nil {
		return nil
	}
	for _, command := range pipe.Cmds {
		for _, arg := range command.Args {
			if inner, ok := arg.(*parse.PipeNode); ok {
				operands = append(operands, operandsOf(inner)...)
			} else {
				operands = append(operands, arg)
			}
		}
	}
	return operands
}
