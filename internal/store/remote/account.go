package remote

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/smithy-go/logging"

	"github.com/halofs/halofs/internal/option"
)

// An account is an S3 endpoint with the credentials that were given for it.
type account struct {
	endpoint      *url.URL // nil for Amazon's
	region        string
	keys          *keyring       // nil for anonymous access
	authorities   *x509.CertPool // in place of the system's, if AWS_CA_BUNDLE or the profile names any
	requesterPays bool
}

// loadAccount reads AWS's environment variables and configuration files.
func loadAccount(ctx context.Context, options Options) (account, error) {
	ctx, cancel := context.WithTimeout(ctx, options.Timeout)
	defer cancel()
	settings, err := loadSettings(ctx, options)
	if err != nil {
		return account{}, err
	}
	a := account{region: settings.Region, requesterPays: options.RequesterPays}
	if !regionPattern.MatchString(a.region) {
		return account{}, fmt.Errorf("AWS configuration: %q is not a region", a.region)
	}
	if endpoint := cmp.Or(options.Endpoint, configuredEndpoint(ctx, settings)); endpoint != "" {
		if a.endpoint, err = parseEndpoint(endpoint); err != nil {
			return account{}, err
		}
	}
	if client, ok := settings.HTTPClient.(*awshttp.BuildableClient); ok {
		a.authorities = client.GetTransport().TLSClientConfig.RootCAs
	}
	if settings.Credentials != nil {
		a.keys = &keyring{options: options}
		err = a.keys.take(ctx, settings)
	} else if a.requesterPays {
		err = option.Errorf("--requester-pays needs the credentials of the account that is to pay")
	}
	return a, err
}

// loadSettings gives no Credentials if there are none that may be used.
func loadSettings(ctx context.Context, options Options) (aws.Config, error) {
	// The SDK's chain ends at a metadata service. It calls these hooks if it gets
	// that far, and contacts nothing until it is asked for the credentials.
	fromMetadata := false
	settings, err := config.LoadDefaultConfig(ctx,
		config.WithEC2RoleCredentialOptions(func(*ec2rolecreds.Options) { fromMetadata = true }),
		config.WithEndpointCredentialOptions(func(*endpointcreds.Options) { fromMetadata = true }),
		config.WithDefaultsMode(aws.DefaultsModeStandard), // "auto" would ask the metadata service at once.
		config.WithSharedConfigProfile(options.Profile),
		config.WithDefaultRegion("us-east-1"),
		config.WithLogger(logging.Nop{}),
	)
	forbidden := fromMetadata && !options.InstanceRole
	switch {
	case err != nil:
		return settings, fmt.Errorf("AWS configuration: %s", oneLine(err))
	case forbidden && !options.Anonymous && assumesRole(settings):
		return settings, option.Errorf("the AWS profile takes its credentials from this machine's role: give --instance-role to allow that")
	case forbidden || options.Anonymous:
		settings.Credentials = nil
	}
	return settings, nil
}

// configuredEndpoint looks in the environment and then in the profile, in each for S3's own setting first.
func configuredEndpoint(ctx context.Context, settings aws.Config) string {
	for _, source := range settings.ConfigSources {
		var endpoint string
		switch source := source.(type) {
		case config.EnvConfig:
			endpoint, _, _ = source.GetServiceBaseEndpoint(ctx, "S3")
			endpoint = cmp.Or(endpoint, source.BaseEndpoint)
		case config.SharedConfig:
			endpoint, _, _ = source.GetServiceBaseEndpoint(ctx, "S3")
			endpoint = cmp.Or(endpoint, source.BaseEndpoint)
		}
		if endpoint != "" {
			return endpoint
		}
	}
	return ""
}

func parseEndpoint(text string) (*url.URL, error) {
	if !IsURL(text) {
		text = "https://" + text
	}
	endpoint, err := parseWebURL(text)
	if err != nil || endpoint.User != nil || endpoint.RawQuery != "" {
		return nil, fmt.Errorf("the endpoint %s must be an http:// or https:// URL with no user and no query", Redact(text))
	}
	return endpoint, nil
}

func assumesRole(settings aws.Config) bool {
	for _, source := range settings.ConfigSources {
		if profile, ok := source.(config.SharedConfig); ok && profile.RoleARN != "" {
			return true
		}
	}
	return false
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }
