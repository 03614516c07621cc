package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// OperatorUser is who the operator is to the API server. It has what config/rbac
// grants and no more, so every test also checks that.
const OperatorUser = "system:serviceaccount:poolpatch-system:poolpatch"

// OperatorKubeconfig is the path of OperatorUser's kubeconfig.
func (c *Cluster) OperatorKubeconfig() string { return c.path("operator.kubeconfig") }

func (c *Cluster) writeCredentials(server string) error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	admin, operator := rand.Text(), rand.Text()
	tokens := fmt.Sprintf("%s,admin,admin,system:masters\n%s,%s,operator\n", admin, operator, OperatorUser)
	c.Kubeconfig = c.path("kubeconfig")

	kubeconfig := func(token string) clientcmdapi.Config {
		return clientcmdapi.Config{
			CurrentContext: "local",
			Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: "local"}},
			Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: server, CertificateAuthorityData: certificate}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{"local": {Token: token}},
		}
	}
	return errors.Join(
		os.WriteFile(c.path("tls.crt"), certificate, 0o600),
		os.WriteFile(c.path("tls.key"), key, 0o600),
		os.WriteFile(c.path("tokens.csv"), []byte(tokens), 0o600),
		clientcmd.WriteToFile(kubeconfig(admin), c.Kubeconfig),
		clientcmd.WriteToFile(kubeconfig(operator), c.OperatorKubeconfig()),
	)
}
