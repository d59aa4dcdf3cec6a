package bucket

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
)

func TestTheMachinesRoleIsOffUnlessAskedFor(t *testing.T) {
	for setting, want := range map[string]imds.ClientEnableState{"": imds.ClientDisabled, "true": imds.ClientDisabled, "False": imds.ClientEnabled} {
		if got := instanceRole(setting); got != want {
			t.Errorf("%q gives %v", setting, got)
		}
	}
}
