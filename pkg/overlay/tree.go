package overlay

// Lookup returns the object at a path, or nil.
func Lookup(object Object, path ...string) Object {
	for _, name := range path {
		object, _ = object[name].(Object)
	}
	return object
}

// Ensure returns the object at a path, creating what is missing.
func Ensure(object Object, path ...string) Object {
	for _, name := range path {
		child, ok := object[name].(Object)
		if !ok {
			child = Object{}
			object[name] = child
		}
		object = child
	}
	return object
}

// Prune removes the object at a path if it is empty, and then each parent that this leaves empty.
func Prune(object Object, path ...string) {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if child := Lookup(object, path...); child != nil && len(child) == 0 {
			delete(Lookup(object, path[:len(path)-1]...), path[len(path)-1])
		}
	}
}

// ListAt returns the list in a field, or nil.
func ListAt(object Object, name string) []any {
	list, _ := object[name].([]any)
	return list
}

// EditStrings replaces each string inside value, in place, and returns value. Keys are left alone.
func EditStrings(value any, edit func(string) string) any {
	switch value := value.(type) {
	case Object:
		for name, child := range value {
			value[name] = EditStrings(child, edit)
		}
	case []any:
		for i, entry := range value {
			value[i] = EditStrings(entry, edit)
		}
	case string:
		return edit(value)
	}
	return value
}
