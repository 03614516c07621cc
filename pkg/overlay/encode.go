package overlay

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

// Encode returns what json.Marshal would for a value that was decoded from JSON.
// It is faster, having no need of reflection. Stored hashes are of these bytes.
func Encode(value any) []byte {
	e := encoder{out: make([]byte, 0, 1024), keys: make([]string, 0, 32)}
	e.value(value)
	return e.out
}

type encoder struct {
	out []byte
	// keys has those of each object that is open, so that sorting them allocates nothing.
	keys []string
}

func (e *encoder) value(value any) {
	switch value := value.(type) {
	case Object:
		if value != nil {
			e.object(value)
			return
		}
	case []any:
		if value != nil {
			e.list(value)
			return
		}
	case string:
		e.text(value)
		return
	case int64:
		e.out = strconv.AppendInt(e.out, value, 10)
		return
	}
	e.marshal(value)
}

func (e *encoder) object(object Object) {
	start := len(e.keys)
	for key := range object {
		e.keys = append(e.keys, key)
	}
	slices.Sort(e.keys[start:])
	e.out = append(e.out, '{')
	for i := range len(object) {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		key := e.keys[start+i]
		e.text(key)
		e.out = append(e.out, ':')
		e.value(object[key])
	}
	e.out, e.keys = append(e.out, '}'), e.keys[:start]
}

func (e *encoder) list(list []any) {
	e.out = append(e.out, '[')
	for i, entry := range list {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		e.value(entry)
	}
	e.out = append(e.out, ']')
}

// text leaves any string that needs escaping to the library.
func (e *encoder) text(text string) {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			e.marshal(text)
			return
		}
	}
	e.out = append(append(append(e.out, '"'), text...), '"')
}

func (e *encoder) marshal(value any) {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("a value that came from JSON has no JSON form: %v", err))
	}
	e.out = append(e.out, data...)
}
