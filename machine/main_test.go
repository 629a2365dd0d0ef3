package machine

import (
	"testing"

	"latflow/internal/testkit/property"
)

func TestMain(m *testing.M) { property.Main(m) }
