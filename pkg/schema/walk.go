package schema

// Walk calls visit on value and on everything inside it, parents first. The
// fields of an object come in no fixed order.
func (t *Type) Walk(value any, visit func(t *Type, path Path, value any)) {
	t.walk(make(Path, 0, 16), value, visit)
}

func (t *Type) walk(path Path, value any, visit func(*Type, Path, any)) {
	visit(t, path, value)
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			t.Field(name).walk(path.Field(name), child, visit)
		}
	case []any:
		for i, entry := range value {
			t.Entry().walk(path.Entry(t, i, entry), entry, visit)
		}
	}
}

// WalkPair is Walk with a second value alongside: visit also gets what stands
// at the same place in other, or nil. Entries of merged lists are paired by
// their keys, and all others by position. Returning false skips the children.
func (t *Type) WalkPair(value, other any, visit func(t *Type, path Path, value, other any) bool) {
	t.walkPair(make(Path, 0, 16), value, other, visit)
}

func (t *Type) walkPair(path Path, value, other any, visit func(*Type, Path, any, any) bool) {
	if !visit(t, path, value, other) {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		others, _ := other.(map[string]any)
		for name, child := range value {
			t.Field(name).walkPair(path.Field(name), child, others[name], visit)
		}
	case []any:
		others, _ := other.([]any)
		for i, entry := range value {
			t.Entry().walkPair(path.Entry(t, i, entry), entry, t.counterpart(i, entry, others), visit)
		}
	}
}

func (t *Type) counterpart(index int, entry any, others []any) any {
	if t.Key.Name != "" {
		if found := t.Key.Find(others, t.Key.Of(entry)); found != nil {
			return found
		}
		return nil
	}
	if index < len(others) {
		return others[index]
	}
	return nil
}
