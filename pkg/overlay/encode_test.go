package overlay_test

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"

	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/test/property"
)

func TestEncodeIsJSONMarshal(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		object := property.Deployment(t)
		object[rapid.String().Draw(t, "key")] = []any{
			rapid.String().Draw(t, "text"), string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")), rapid.Float64().Draw(t, "float"),
			nil, true, []any(nil), overlay.Object(nil),
		}
		want, err := json.Marshal(object)
		if got := overlay.Encode(object); err != nil || string(got) != string(want) {
			t.Fatalf("%v\nwant %s\n got %s", err, want, got)
		}
	})
}
