package main

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// A description is what programs can rely on in a module. Each fact begins with
// the name that it is about.
type description struct {
	facts []string
	// implied holds weaker facts, which an earlier release may have promised.
	implied []string

	module module
	names  map[*types.TypeName]string
}

// describe calls each of m's types by the first of typeNames that denotes it. So
// a type that is moved or renamed behind an alias is described as before.
func describe(m module, typeNames []string) *description {
	d := &description{module: m, names: map[*types.TypeName]string{}}
	for _, name := range typeNames {
		if object, ok := m.lookup(name).(*types.TypeName); ok {
			if t, ok := types.Unalias(object.Type()).(*types.Named); ok && d.owns(t.Obj()) && t.TypeArgs() == nil && d.names[t.Obj()] == "" {
				d.names[t.Obj()] = name
			}
		}
	}
	for dir := range m.packages {
		d.add("%s package %s", dir, m.packages[dir].Name())
	}
	for _, name := range m.exported() {
		switch object := m.lookup(name).(type) {
		case *types.Const:
			d.add("%s const %s = %s", name, d.spell(object.Type()), object.Val().ExactString())
		case *types.Var:
			d.add("%s var %s", name, d.spell(object.Type()))
		case *types.Func:
			d.add("%s func%s", name, d.signature(object.Signature()))
		case *types.TypeName:
			if t, ok := types.Unalias(object.Type()).(*types.Named); ok && d.names[t.Obj()] == name {
				d.addType(name, t)
			} else {
				d.add("%s alias %s", name, d.spell(object.Type()))
			}
		}
	}
	return d
}

func (d *description) add(format string, args ...any) {
	d.facts = append(d.facts, fmt.Sprintf(format, args...))
}

func (d *description) owns(t *types.TypeName) bool {
	return t.Pkg() != nil && strings.HasPrefix(t.Pkg().Path()+"/", d.module.path+"/")
}

func (d *description) addType(name string, t *types.Named) {
	head := name + " type" + d.typeParams(t.TypeParams())
	switch u := t.Underlying().(type) {
	case *types.Struct:
		d.add("%s struct", head)
		d.addFields(name, t, u)
	case *types.Interface:
		// Others can implement it unless it is sealed, and then may not gain a method.
		if slices.ContainsFunc(slices.Collect(u.Methods()), func(f *types.Func) bool { return !f.Exported() }) {
			d.add("%s sealed interface", head)
		} else {
			d.add("%s %s", head, d.spell(u))
		}
	default:
		d.add("%s %s", head, d.spell(u))
	}
	switch t.Underlying().(type) {
	case *types.Struct, *types.Array:
		if types.Comparable(t) {
			d.add("%s comparable", name)
		}
	}
	d.addMethods(name, t)
}

func (d *description) addMethods(name string, t *types.Named) {
	ofValue := types.NewMethodSet(t)
	for m := range ofValue.Methods() {
		if m.Obj().Exported() {
			signature := d.signature(m.Type().(*types.Signature))
			d.add("%s.%s method%s", name, m.Obj().Name(), signature)
			d.implied = append(d.implied, fmt.Sprintf("%s.%s pointer method%s", name, m.Obj().Name(), signature))
		}
	}
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if m.Obj().Exported() && ofValue.Lookup(nil, m.Obj().Name()) == nil {
			d.add("%s.%s pointer method%s", name, m.Obj().Name(), d.signature(m.Type().(*types.Signature)))
		}
	}
}

// addFields tells a struct's own fields from promoted ones, which a literal cannot set.
func (d *description) addFields(name string, t types.Type, s *types.Struct) {
	seen := map[*types.Struct]bool{}
	for queue := []*types.Struct{s}; len(queue) > 0; queue = queue[1:] {
		for i, f := range slices.Collect(queue[0].Fields()) {
			if inner := structOf(f.Type()); f.Embedded() && inner != nil && !seen[inner] {
				seen[inner], queue = true, append(queue, inner)
			}
			if selected, _, _ := types.LookupFieldOrMethod(t, true, nil, f.Name()); !f.Exported() || selected != f {
				continue
			}
			field := d.field(f, queue[0].Tag(i))
			if queue[0] == s {
				d.add("%s.%s %s", name, f.Name(), field)
				d.implied = append(d.implied, fmt.Sprintf("%s.%s promoted %s", name, f.Name(), field))
			} else {
				d.add("%s.%s promoted %s", name, f.Name(), field)
			}
		}
	}
}

func structOf(t types.Type) *types.Struct {
	if p, ok := types.Unalias(t).(*types.Pointer); ok {
		t = p.Elem()
	}
	s, _ := t.Underlying().(*types.Struct)
	return s
}

func (d *description) field(f *types.Var, tag string) string {
	s := "field " + d.spell(f.Type())
	if f.Embedded() {
		s = "embedded " + s
	}
	if tag != "" {
		s += " `" + tag + "`"
	}
	return s
}

// spell returns the same text for identical types, however they were written.
func (d *description) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return types.Typ[t.Kind()].Name() // uint8 for byte
	case *types.Named:
		if t.TypeArgs() != nil {
			return d.name(t.Obj()) + "[" + join(slices.Collect(t.TypeArgs().Types()), ", ", d.spell) + "]"
		}
		return d.name(t.Obj())
	case *types.TypeParam:
		return fmt.Sprint("$", t.Index())
	case *types.Pointer:
		return "*" + d.spell(t.Elem())
	case *types.Slice:
		return "[]" + d.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), d.spell(t.Elem()))
	case *types.Map:
		return "map[" + d.spell(t.Key()) + "]" + d.spell(t.Elem())
	case *types.Chan:
		return [...]string{types.SendRecv: "chan", types.SendOnly: "chan<-", types.RecvOnly: "<-chan"}[t.Dir()] + " (" + d.spell(t.Elem()) + ")"
	case *types.Signature:
		return "func" + d.signature(t)
	case *types.Struct:
		var fields []string
		for i := range t.NumFields() {
			fields = append(fields, t.Field(i).Name()+" "+d.field(t.Field(i), t.Tag(i)))
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	case *types.Interface:
		if !t.IsMethodSet() {
			return t.String()
		}
		return "interface{" + join(slices.Collect(t.Methods()), "; ", func(f *types.Func) string { return f.Name() + d.signature(f.Signature()) }) + "}"
	default:
		return t.String()
	}
}

func (d *description) name(t *types.TypeName) string {
	switch {
	case d.names[t] != "":
		return d.names[t]
	case t.Pkg() == nil:
		return t.Name()
	case d.owns(t):
		return "(unnamed)" // No other module can name it, so it may move.
	}
	return t.Pkg().Path() + "." + t.Name()
}

func (d *description) signature(s *types.Signature) string {
	tuple := func(t *types.Tuple, variadic bool) string {
		return "(" + join(slices.Collect(t.Variables()), ", ", func(v *types.Var) string {
			if variadic && v == t.At(t.Len()-1) {
				return "..." + strings.TrimPrefix(d.spell(v.Type()), "[]")
			}
			return d.spell(v.Type())
		}) + ")"
	}
	text := d.typeParams(s.TypeParams()) + tuple(s.Params(), s.Variadic())
	if s.Results().Len() > 0 {
		text += " " + tuple(s.Results(), false)
	}
	return text
}

func (d *description) typeParams(params *types.TypeParamList) string {
	if params.Len() == 0 {
		return ""
	}
	return "[" + join(slices.Collect(params.TypeParams()), ", ", func(p *types.TypeParam) string { return d.spell(p.Constraint()) }) + "]"
}

func join[T any](items []T, separator string, spell func(T) string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = spell(item)
	}
	return strings.Join(words, separator)
}
