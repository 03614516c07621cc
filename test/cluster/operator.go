package cluster

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// Install installs the CRD, and the operator's roles.
func (c *Cluster) Install(ctx context.Context) error {
	for _, folder := range []string{"crd", "rbac"} {
		if _, err := c.Kubectl().Run(ctx, "", "apply", "-k", Path("config", folder)); err != nil {
			return err
		}
	}
	return c.await(ctx, "the CRD", func(ctx context.Context) error {
		_, err := c.Kubectl().Run(ctx, "", "get", "yurtappsets", "--as="+OperatorUser)
		return err
	})
}

// InstallWebhook installs config/webhook, with a Service that leads to loopback. It returns the flag that has an operator serve it.
func (c *Cluster) InstallWebhook(ctx context.Context) (flag string, err error) {
	addresses, err := FreeAddresses(1)
	if err != nil {
		return "", err
	}
	for _, args := range [][]string{
		{"apply", "-k", Path("config", "webhook")},
		{"patch", "service/poolpatch-webhook", "-p", `{"spec": {"type": "ExternalName", "externalName": "localhost"}}`},
		{"patch", "validatingwebhookconfiguration/poolpatch-webhook", "--type=json", "-p",
			fmt.Sprintf(`[{"op": "add", "path": "/webhooks/0/clientConfig/service/port", "value": %d}]`, addresses[0].Port())},
	} {
		if _, err := c.Kubectl().Run(ctx, "", append(args, "-n", "poolpatch-system")...); err != nil {
			return "", err
		}
	}
	return "--webhook-bind-address=" + addresses[0].String(), nil
}

// Operator is the built operator, running beside the cluster.
type Operator struct {
	*Process
	metricsURL string
}

// StartOperator runs the program as OperatorUser, and waits until it is ready.
func (c *Cluster) StartOperator(ctx context.Context, program string, args ...string) (*Operator, error) {
	addresses, err := FreeAddresses(2)
	if err != nil {
		return nil, err
	}
	probes, metrics := addresses[0].String(), addresses[1].String()
	process, err := c.start(program, c.OperatorKubeconfig(), append([]string{
		"--health-probe-bind-address=" + probes, "--metrics-bind-address=" + metrics, "--metrics-secure=false",
	}, args...)...)
	if err != nil {
		return nil, err
	}
	err = c.await(ctx, "the operator", func(ctx context.Context) error {
		_, err := get(ctx, "http://"+probes+"/readyz")
		return err
	})
	if err != nil {
		process.Kill()
		return nil, err
	}
	return &Operator{Process: process, metricsURL: "http://" + metrics + "/metrics"}, nil
}

// Metrics returns the operator's metrics, in Prometheus' text format.
func (o *Operator) Metrics(ctx context.Context) (string, error) { return get(ctx, o.metricsURL) }

// Metric sums the samples whose name and labels match a pattern.
func (o *Operator) Metric(ctx context.Context, pattern string) (sum float64, err error) {
	text, err := o.Metrics(ctx)
	matcher := regexp.MustCompile("^" + pattern)
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); err == nil && matcher.MatchString(line) {
			var value float64
			value, err = strconv.ParseFloat(fields[len(fields)-1], 64)
			sum += value
		}
	}
	return sum, err
}

func get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
