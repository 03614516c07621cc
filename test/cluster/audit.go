package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"
)

// auditPolicy records the operator's requests, other than reads, and nobody else's.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: Metadata
  users: ["` + OperatorUser + `"]
  verbs: [create, update, patch, delete, deletecollection]
`

// Write is a request to change something, as the API server's audit log has it.
type Write struct {
	Verb      string    `json:"verb"`
	URI       string    `json:"requestURI"`
	At        time.Time `json:"requestReceivedTimestamp"`
	ObjectRef struct {
		Namespace, Resource, Subresource, Name string
	} `json:"objectRef"`
}

// String reads like "patch deployments/web" or "patch yurtappsets/web/status".
func (w Write) String() string {
	ref := w.ObjectRef
	return strings.TrimRight(fmt.Sprintf("%s %s/%s/%s", w.Verb, ref.Resource, ref.Name, ref.Subresource), "/")
}

// Writes returns every write that the operator has attempted in a namespace, in
// order, refused ones included. Dry runs are not writes.
func (c *Cluster) Writes(namespace string) ([]Write, error) {
	log, err := os.ReadFile(c.path("audit.log"))
	if err != nil {
		return nil, err
	}
	var writes []Write
	for line := range bytes.Lines(log) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // The API server is still writing this one.
		}
		var write Write
		if err := json.Unmarshal(line, &write); err != nil {
			return nil, err
		}
		if write.ObjectRef.Namespace == namespace && !strings.Contains(write.URI, "dryRun=") {
			writes = append(writes, write)
		}
	}
	return writes, nil
}
