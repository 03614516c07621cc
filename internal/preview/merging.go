package preview

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured/unstructuredscheme"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/openapi"
	"k8s.io/kube-openapi/pkg/spec3"
)

// merging is server-side apply's merge, run on this side with the API server's schemas.
type merging struct {
	server openapi.Client

	mu    sync.Mutex
	types map[schema.GroupVersion]managedfields.TypeConverter
}

func (m *merging) apply(live *unstructured.Unstructured, body []byte, manager string, force bool) (*unstructured.Unstructured, error) {
	kind := live.GroupVersionKind()
	types, err := m.typesOf(kind.GroupVersion())
	if err != nil {
		return nil, fmt.Errorf("reading the API server's schema for %s: %w", kind.GroupVersion(), err)
	}
	fields, err := managedfields.NewDefaultCRDFieldManager(types, oneVersion{},
		unstructuredscheme.NewUnstructuredDefaulter(), unstructuredscheme.NewUnstructuredCreator(), kind, kind.GroupVersion(), "", nil)
	if err != nil {
		return nil, err
	}
	manifest := &unstructured.Unstructured{}
	if err := manifest.UnmarshalJSON(body); err != nil {
		return nil, err
	}
	merged, err := fields.Apply(live.DeepCopy(), manifest, manager, force)
	if err != nil {
		return nil, err
	}
	return merged.(*unstructured.Unstructured), nil
}

func (m *merging) typesOf(version schema.GroupVersion) (managedfields.TypeConverter, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.types[version]; known != nil {
		return known, nil
	}
	paths, err := m.server.Paths()
	if err != nil {
		return nil, err
	}
	at := path.Join("apis", version.String())
	if version.Group == "" {
		at = path.Join("api", version.Version)
	}
	if paths[at] == nil {
		return nil, errors.New("it serves none")
	}
	data, err := paths[at].Schema(runtime.ContentTypeJSON)
	if err != nil {
		return nil, err
	}
	var document spec3.OpenAPI
	if err := json.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	m.types[version], err = managedfields.NewTypeConverter(document.Components.Schemas, false)
	return m.types[version], err
}

// oneVersion takes every manager to have written the version that we do. The merge needs only this one of its methods.
type oneVersion struct{ runtime.ObjectConvertor }

func (oneVersion) ConvertToVersion(object runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return object, nil
}
