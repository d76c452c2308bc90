package rawjson

import (
	"iter"
	"slices"
)

// typicalMemberCount sizes an Object so that it mostly stays on the stack.
const typicalMemberCount = 8

// Object is the members of a JSON object, in order.
type Object []Member

// Member is a name and its value, which may be the literal null.
type Member struct {
	Name  string
	Value Value
}

// Get returns the value of the last member of that name, as JSON decoders do.
func (o Object) Get(name string) Value {
	for _, member := range slices.Backward(o) {
		if member.Name == name {
			if member.Value == "null" {
				break
			}
			return member.Value
		}
	}
	return ""
}

// Object returns the members of an object; of anything else, none.
func (v Value) Object() Object { return v.AppendMembers(make(Object, 0, typicalMemberCount)) }

// Get returns one member of an object. It reads all of v, so use Object to get several.
func (v Value) Get(name string) Value { return v.Object().Get(name) }

// AppendMembers appends the members of an object to dst.
func (v Value) AppendMembers(dst Object) Object {
	_ = v.VisitMembers(func(name string, value Value) {
		if value != "" {
			dst = append(dst, Member{Name: name, Value: value})
		}
	})
	return dst
}

// OneOrMany is Elements, except that a value that is not an array is yielded itself.
func (v Value) OneOrMany() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.IsArray() {
			v.Elements()(yield)
		} else if v != "" {
			yield(v)
		}
	}
}

// First returns the first element of an array.
func (v Value) First() Value {
	for element := range v.Elements() {
		return element
	}
	return ""
}

// Value returns o as JSON.
func (o Object) Value() Value {
	w := NewAppendWriter([]byte{'{'})
	for _, member := range o {
		w.WriteMember(Quote(member.Name), member.Value)
	}
	return NewValue(append(w.Bytes(), '}'))
}

// Without returns o without the members so named. It reuses o's memory.
func (o Object) Without(names ...string) Object {
	return slices.DeleteFunc(o, func(m Member) bool { return slices.Contains(names, m.Name) })
}

// With returns o with a member set. It reuses o's memory.
func (o Object) With(name string, value Value) Object {
	return append(o.Without(name), Member{Name: name, Value: value})
}

// HasAny reports whether o has a member with one of the names.
func (o Object) HasAny(names ...string) bool {
	return slices.ContainsFunc(o, func(m Member) bool { return slices.Contains(names, m.Name) })
}
