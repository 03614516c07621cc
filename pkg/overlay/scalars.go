package overlay

import (
	"encoding/base64"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/poolpatch/poolpatch/pkg/schema"
)

var expectations = map[schema.Kind]string{
	schema.Struct:      "an object",
	schema.Map:         "an object",
	schema.List:        "a list",
	schema.String:      "a string",
	schema.Bytes:       "a string in base64",
	schema.Bool:        "true or false",
	schema.Int32:       "a whole number",
	schema.Int64:       "a whole number",
	schema.IntOrString: "a whole number or a string",
	schema.Quantity:    "a quantity, such as 500m or 2Gi",
	schema.Time:        "a time, such as 2030-01-02T15:04:05Z",
}

// mismatch says why value is not of type t, or returns "". It does not look inside value.
func mismatch(t *schema.Type, value any) string {
	if value != nil && fits(t.Kind, value) {
		return ""
	}
	if t.Kind == schema.Any {
		return "must not be null"
	}
	complaint := fmt.Sprintf("must be %s, not %s", expectations[t.Kind], describe(value))
	switch value := value.(type) {
	case int64, float64, bool:
		if t.Kind == schema.String {
			return fmt.Sprintf("%s; quote it: \"%v\"", complaint, value)
		}
		if number, ok := value.(int64); ok && (t.Kind == schema.Int32 || t.Kind == schema.IntOrString) {
			return fmt.Sprintf("%d does not fit in 32 bits", number)
		}
	case string:
		_, notNumber := strconv.ParseInt(value, 10, 64)
		if notNumber == nil && (t.Kind == schema.Int32 || t.Kind == schema.Int64) ||
			t.Kind == schema.Bool && (value == "true" || value == "false") {
			return complaint + "; remove the quotes"
		}
	}
	return complaint
}

func fits(kind schema.Kind, value any) bool {
	switch value := value.(type) {
	case Object:
		return kind == schema.Any || kind == schema.Struct || kind == schema.Map
	case []any:
		return kind == schema.Any || kind == schema.List
	case bool:
		return kind == schema.Any || kind == schema.Bool
	case float64:
		return kind == schema.Any || kind == schema.Quantity
	case int64:
		return kind == schema.Any || kind == schema.Quantity || kind == schema.Int64 ||
			(kind == schema.Int32 || kind == schema.IntOrString) && math.MinInt32 <= value && value <= math.MaxInt32
	case string:
		return textFits(kind, value)
	}
	return false
}

// Parsing a quantity takes time that grows with its exponent.
var hugeExponent = regexp.MustCompile(`[eE][+-]?\d{4}`)

func textFits(kind schema.Kind, text string) bool {
	var err error
	switch kind {
	case schema.Any, schema.String, schema.IntOrString:
	case schema.Bytes:
		_, err = base64.StdEncoding.DecodeString(text)
	case schema.Time:
		_, err = time.Parse(time.RFC3339, text)
	case schema.Quantity:
		if len(text) > 64 || hugeExponent.MatchString(text) {
			return false
		}
		_, err = resource.ParseQuantity(strings.Trim(text, " "))
	default:
		return false
	}
	return err == nil
}

func describe(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case Object:
		return "an object"
	case []any:
		return "a list"
	case string:
		return fmt.Sprintf("the string %.40q", value)
	case bool:
		return fmt.Sprint("the boolean ", value)
	default:
		return fmt.Sprint("the number ", value)
	}
}
