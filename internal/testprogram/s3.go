package testprogram

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Store is an S3 server with the bucket lake.
type Store struct {
	Client *s3.Client
	// Environment points a process at the store, and at nothing else.
	Environment []string
}

// S3 starts SeaweedFS.
func S3(t testing.TB) Store {
	const key, secret = "test-key", "test-secret"
	weed, h := Find(t, "weed"), newHome(t)
	h.user = nil
	identities := `{"identities": [{"name": "test", "credentials": [{"accessKey": "` + key + `", "secretKey": "` + secret + `"}], "actions": ["Admin", "Read", "Write", "List"]}]}`
	args := []string{
		"server", "-dir=" + h.folder, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=32",
		"-master.raftHashicorp", "-master.electionTimeout=300ms", "-master.heartbeatInterval=100ms", "-volume.minFreeSpace=0",
		"-s3", "-s3.port.iceberg=0", "-s3.config=" + h.write("s3.json", identities), "-s3.localSocket=" + h.folder + "/s3.sock", "-filer.localSocket=" + h.folder + "/filer.sock",
	}
	ports := freePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, "-"+part+".port="+ports[2*i], "-"+part+".port.grpc="+ports[2*i+1])
	}
	endpoint := "http://127.0.0.1:" + ports[0]
	options := s3.Options{
		BaseEndpoint: &endpoint, UsePathStyle: true, Region: "us-east-1", RetryMaxAttempts: 1, Credentials: credentials.NewStaticCredentialsProvider(key, secret, ""),
	}
	client := s3.New(options)
	h.serve(h.command(weed, args...), os.Kill, func() error {
		_, made := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("lake")})
		if _, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new("lake"), Key: new("ready"), Body: strings.NewReader("yes")}); err != nil {
			return errors.Join(made, err)
		}
		return nil
	})
	// SeaweedFS fails some writes while it makes new volumes.
	options.RetryMaxAttempts = 10
	return Store{s3.New(options), []string{
		"AWS_MAX_ATTEMPTS=10",
		"AWS_ENDPOINT_URL_S3=" + endpoint, "AWS_ACCESS_KEY_ID=" + key, "AWS_SECRET_ACCESS_KEY=" + secret, "AWS_SESSION_TOKEN=", "AWS_PROFILE=", "AWS_REGION=us-east-1",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}}
}
