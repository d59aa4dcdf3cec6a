// Package bucket reads and writes objects in S3, or in a store that speaks its protocol. The credentials, region and
// endpoint are the process's own, from its environment and Amazon's configuration files. Callers decide who may use them.
package bucket

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"

	"skep/sql/sqlerr"
)

// Scheme begins every resolved location.
const Scheme = "s3://"

// partBytes lets an object reach 156 GiB in the 10,000 parts that S3 allows.
const partBytes = 16 << 20

const (
	// silenceTimeout ends a request that the store does not answer, which the library would wait for without end.
	silenceTimeout = 5 * time.Minute
	abortTimeout   = 30 * time.Second
)

// Is reports whether a resolved location is in a bucket.
func Is(location string) bool { return strings.HasPrefix(location, Scheme) }

// Resolve gives the one spelling of an s3://, s3a:// or s3n:// location, or "" for any other.
func Resolve(location string) (string, error) {
	scheme, rest, _ := strings.Cut(location, "://")
	if scheme = strings.ToLower(scheme); rest == "" || scheme != "s3" && scheme != "s3a" && scheme != "s3n" {
		return "", nil
	}
	name, _, _ := strings.Cut(rest, "/")
	// The location is not repeated, since it may hold a secret key.
	if name == "" || strings.ContainsAny(name, ":@?") {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "an S3 location must be s3://bucket/path, without keys or a port").
			WithHint("Set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL_S3 where Skep runs.")
	}
	return Scheme + strings.TrimRight(rest, "/"), nil
}

var (
	mu      sync.Mutex
	buckets = map[string]*blob.Bucket{}
)

// instanceRole keeps the SDK from asking the metadata service for the machine's own credentials, unless the operator says to.
func instanceRole(disabled string) imds.ClientEnableState {
	if strings.EqualFold(disabled, "false") {
		return imds.ClientEnabled
	}
	return imds.ClientDisabled
}

func open(ctx context.Context, location string) (_ *blob.Bucket, key string, _ error) {
	name, key, _ := strings.Cut(strings.TrimPrefix(location, Scheme), "/")
	mu.Lock()
	defer mu.Unlock()
	if buckets[name] != nil {
		return buckets[name], key, nil
	}
	metadata := instanceRole(os.Getenv("AWS_EC2_METADATA_DISABLED"))
	settings, err := config.LoadDefaultConfig(ctx, config.WithLogger(logging.Nop{}), config.WithEC2IMDSClientEnableState(metadata),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithReadTimeout(silenceTimeout)))
	if err == nil {
		if _, err := settings.Credentials.Retrieve(ctx); err != nil {
			return nil, "", sqlerr.New(sqlerr.InsufficientPrivilege, "%s: there are no credentials for S3", location).WithDetail("%v", err).
				WithHint("Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY where Skep runs, or AWS_EC2_METADATA_DISABLED=false for the machine's role.")
		}
	}
	if err != nil {
		return nil, "", describe(location, err)
	}
	client := s3.NewFromConfig(settings, func(options *s3.Options) {
		// Other stores seldom give each bucket a host name.
		options.Region, options.UsePathStyle = cmp.Or(options.Region, "us-east-1"), options.BaseEndpoint != nil
		options.APIOptions = append(options.APIOptions, seeAbortsThrough)
	})
	buckets[name], err = s3blob.OpenBucket(ctx, client, name, &s3blob.Options{RequestChecksumCalculation: settings.RequestChecksumCalculation})
	return buckets[name], key, describe(location, err)
}

// seeAbortsThrough makes up for the library, which calls off an upload in parts with the context that has just ended. The request
// would never be sent, and the parts would be kept, unseen, and charged for.
func seeAbortsThrough(stack *middleware.Stack) error {
	detach := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
		if _, isAbort := in.Parameters.(*s3.AbortMultipartUploadInput); isAbort {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
			defer cancel()
		}
		return next.HandleInitialize(ctx, in)
	}
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("SeeAbortsThrough", detach), middleware.Before)
}

func describe(location string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	answer, answered := errors.AsType[smithy.APIError](err)
	if !answered {
		return sqlerr.New(sqlerr.IOError, "%s: %v", location, err)
	}
	switch code := answer.ErrorCode(); {
	case code == "NoSuchBucket":
		return sqlerr.New(sqlerr.UndefinedObject, "%s: the bucket does not exist", location)
	case code == "PermanentRedirect" || code == "AuthorizationHeaderMalformed":
		return sqlerr.New(sqlerr.InvalidParameterValue, "%s: the bucket is in another region: %s", location, answer.ErrorMessage()).WithHint("Set AWS_REGION where Skep runs.")
	case code == "PreconditionFailed":
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s changed while it was being read", location)
	case gcerrors.Code(err) == gcerrors.NotFound:
		return sqlerr.New(sqlerr.UndefinedFile, "%s: no such file or directory", location)
	case code == "AccessDenied" || code == "Forbidden" || code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch" || code == "ExpiredToken":
		return sqlerr.New(sqlerr.InsufficientPrivilege, "%s: the store refuses the credentials (%s)", location, code).
			WithHint("Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY where Skep runs.")
	}
	return sqlerr.New(sqlerr.IOError, "%s: %s: %s", location, answer.ErrorCode(), answer.ErrorMessage())
}

// Object is an object, or a folder: the common start of some objects' names.
type Object struct {
	Location string
	IsDir    bool
	Size     int64
	Modified time.Time
	// Tag differs between two contents of an object.
	Tag string
}

// Stat describes the folder at a location, or else the object.
func Stat(ctx context.Context, location string) (Object, error) {
	b, key, err := open(ctx, location)
	if err != nil {
		return Object{}, err
	}
	// Some stores answer for a folder as for an empty object, so the listing comes first.
	page, _, err := b.ListPage(ctx, blob.FirstPageToken, 1, &blob.ListOptions{Prefix: prefixOf(key), Delimiter: "/"})
	if err != nil || len(page) > 0 || key == "" {
		return Object{Location: location, IsDir: true}, describe(location, err)
	}
	attributes, err := b.Attributes(ctx, key)
	if err != nil {
		return Object{}, describe(location, err)
	}
	return Object{Location: location, Size: attributes.Size, Modified: attributes.ModTime, Tag: attributes.ETag}, nil
}

func prefixOf(key string) string {
	if key == "" {
		return ""
	}
	return key + "/"
}

// List visits what a folder holds, page after page: its children or, if deep, all the objects below it.
func List(ctx context.Context, folder string, deep bool, visit func(Object) error) error {
	b, key, err := open(ctx, folder)
	if err != nil {
		return err
	}
	options := &blob.ListOptions{Prefix: prefixOf(key), Delimiter: "/"}
	if deep {
		options.Delimiter = ""
	}
	for objects := b.List(options); ; {
		found, err := objects.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return describe(folder, err)
		}
		name := strings.TrimPrefix(found.Key, options.Prefix)
		// Consoles and Hadoop leave empty objects that stand for folders.
		if name == "/" || !found.IsDir && (name == "" || strings.HasSuffix(name, "/") || strings.HasSuffix(name, "_$folder$")) {
			continue
		}
		var listed s3types.Object
		found.As(&listed)
		object := Object{folder + "/" + strings.TrimSuffix(name, "/"), found.IsDir, found.Size, found.ModTime, aws.ToString(listed.ETag)}
		if err := visit(object); err != nil {
			return err
		}
	}
}

// Read opens a range of an object, to its end if length is negative. It fails if the object has a Tag that is no longer its own.
func Read(ctx context.Context, object Object, offset, length int64) (io.ReadCloser, error) {
	b, key, err := open(ctx, object.Location)
	if err != nil {
		return nil, err
	}
	reader, err := b.NewRangeReader(ctx, key, offset, length, &blob.ReaderOptions{BeforeRead: func(as func(any) bool) error {
		var request *s3.GetObjectInput
		if object.Tag != "" && as(&request) {
			request.IfMatch = &object.Tag
		}
		return nil
	}})
	if err != nil {
		return nil, describe(object.Location, err)
	}
	return download{reader, object.Location}, nil
}

type download struct {
	io.ReadCloser
	location string
}

func (d download) Read(buffer []byte) (int, error) {
	n, err := d.ReadCloser.Read(buffer)
	if err != io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection.
		err = describe(d.location, err)
	}
	return n, err
}

// Write makes or replaces an object, which appears whole or not at all.
func Write(ctx context.Context, location string, content io.Reader) error {
	b, key, err := open(ctx, location)
	if err != nil {
		return err
	}
	// Ending the context before Close is what abandons an upload.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	writer, err := b.NewWriter(ctx, key, &blob.WriterOptions{ContentType: "application/octet-stream", BufferSize: partBytes, MaxConcurrency: 2})
	if err != nil {
		return describe(location, err)
	}
	source := &watchedReader{Reader: content}
	if _, err = io.Copy(struct{ io.Writer }{writer}, source); source.failure != nil {
		cancel()
	}
	closed := writer.Close()
	return cmp.Or(source.failure, describe(location, cmp.Or(closed, err)))
}

// watchedReader tells a failure of the source from one of the store.
type watchedReader struct {
	io.Reader
	failure error
}

func (r *watchedReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	if err != io.EOF { //nolint:errorlint // A wrapped EOF is a failure of the source.
		r.failure = err
	}
	return n, err
}

// Delete removes an object, if it exists.
func Delete(ctx context.Context, location string) error {
	b, key, err := open(ctx, location)
	if err != nil {
		return err
	}
	if err := b.Delete(ctx, key); gcerrors.Code(err) != gcerrors.NotFound {
		return describe(location, err)
	}
	return nil
}
