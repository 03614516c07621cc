package webhook

import (
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/pkg/names"
)

// +kubebuilder:rbac:groups="",namespace=poolpatch-system,resources=secrets,verbs=list;watch
// +kubebuilder:rbac:groups="",namespace=poolpatch-system,resources=secrets,resourceNames=poolpatch-webhook,verbs=update
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingwebhookconfigurations,verbs=list;watch
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingwebhookconfigurations,resourceNames=poolpatch-webhook,verbs=update

// Certificates makes, renews and serves the webhook's certificate.
//
// They are served from a watch of their Secret. Mounted as a volume, a new one
// would take a minute to arrive, during which the API server would distrust us.
type Certificates struct {
	// Key names the Secret. The Service and the ValidatingWebhookConfiguration have the same name.
	Key    client.ObjectKey
	reader client.Reader
}

// CacheOptions lets the manager's cache hold that one Secret, and no other.
func (c *Certificates) CacheOptions() cache.ByObject {
	return cache.ByObject{
		Namespaces: map[string]cache.Config{c.Key.Namespace: {}},
		Field:      fields.OneTermEqualSelector("metadata.name", c.Key.Name),
	}
}

// Setup starts the rotation, in every replica. Call the returned function on exit.
func (c *Certificates) Setup(ctx context.Context, manager ctrl.Manager) (cleanUp func(), err error) {
	c.reader = manager.GetCache()
	if _, err := manager.GetCache().GetInformer(ctx, &corev1.Secret{}); err != nil {
		return nil, err
	}
	// The rotator gives up unless this file appears, which it takes for the volume.
	dir, err := os.MkdirTemp("", "poolpatch-")
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, corev1.TLSCertKey), nil, 0o600); err != nil {
		return nil, err
	}
	return func() { _ = os.RemoveAll(dir) }, rotator.AddRotator(manager, &rotator.CertRotator{
		SecretKey: c.Key, CertDir: dir, CAName: "poolpatch", CAOrganization: "poolpatch", FieldOwner: names.FieldManager,
		DNSName:  fmt.Sprintf("%s.%s.svc", c.Key.Name, c.Key.Namespace),
		Webhooks: []rotator.WebhookInfo{{Name: c.Key.Name, Type: rotator.Validating}},
		IsReady:  make(chan struct{}),
	})
}

// Get is a tls.Config's GetCertificate.
func (c *Certificates) Get(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	var secret corev1.Secret
	if err := c.reader.Get(hello.Context(), c.Key, &secret); err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, fmt.Errorf("the Secret %s has no certificate yet: %w", c.Key, err)
	}
	return &certificate, nil
}
