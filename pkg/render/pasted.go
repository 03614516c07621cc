package render

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/schema"
)

// What the cluster adds to an object, and "kubectl get -o yaml" prints.
var (
	serverMetadata = []string{
		"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp",
		"generation", "managedFields", "resourceVersion", "selfLink", "uid",
	}
	serverAnnotations = []string{corev1.LastAppliedConfigAnnotation, "deployment.kubernetes.io/revision"}
)

// WithoutIdentity returns a copy of a whole workload with only what a template can give.
func WithoutIdentity(workload overlay.Object) overlay.Object {
	content := overlay.Clone(workload)
	dropPasted(&findings{}, SourceTemplate, content, "", "")
	foldServiceAccount(content)
	return content
}

// dropPasted removes from a template or patch whatever says which object it is.
// That is ours to say, but such fields come along when people paste from
// kubectl or kustomize, so most are no error.
func dropPasted(found *findings, source Source, object overlay.Object, wantKind, wantNamespace string) {
	if kind := object["kind"]; kind != nil && kind != wantKind {
		found.fail(source, "kind", "is %v, but this is merged into a %s", kind, wantKind)
	}
	delete(object, "apiVersion")
	delete(object, "kind")
	delete(object, "status")
	delete(overlay.Lookup(object, "spec", "template", "metadata"), "creationTimestamp")

	metadata := overlay.Lookup(object, "metadata")
	for _, field := range []string{"name", "generateName"} {
		if metadata[field] != nil {
			found.warn(source, "metadata."+field, "is ignored: the name is made from those of the set and the pool")
		}
	}
	// A workload pasted from a cluster brings these along. Elsewhere they are taken to be meant.
	refuse := found.fail
	if source == SourceTemplate {
		refuse = found.warn
	}
	if namespace := metadata["namespace"]; namespace != nil && namespace != wantNamespace {
		refuse(source, "metadata.namespace", "cannot be %v: a set's objects stay in its own namespace, %s", namespace, wantNamespace)
	}
	if _, mentioned := metadata["ownerReferences"]; mentioned {
		refuse(source, "metadata.ownerReferences", "cannot be set: the set owns its objects")
	}
	for _, field := range append([]string{"name", "generateName", "namespace", "ownerReferences"}, serverMetadata...) {
		delete(metadata, field)
	}
	for _, key := range serverAnnotations {
		delete(overlay.Lookup(metadata, "annotations"), key)
	}
	dropReservedKeys(found, source, metadata)
}

func dropReservedKeys(found *findings, source Source, metadata overlay.Object) {
	for _, field := range []string{"labels", "annotations"} {
		values := overlay.Lookup(metadata, field)
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if strings.HasPrefix(key, names.Prefix) {
				found.warn(source, schema.Fields("metadata", field, key).String(), "is ignored: keys that start with %s are the operator's", names.Prefix)
				delete(values, key)
			}
		}
	}
}

// foldServiceAccount leaves serviceAccountName alone of itself and its deprecated
// twin. A pasted template has both, and a patch that changed or removed only
// one of them would otherwise be undone by the other.
func foldServiceAccount(object overlay.Object) {
	pod := podSpec(object)
	twin, mentioned := pod["serviceAccount"]
	if !mentioned {
		return
	}
	if name, named := pod["serviceAccountName"]; !named || name == "" {
		pod["serviceAccountName"] = twin
	}
	delete(pod, "serviceAccount")
}
