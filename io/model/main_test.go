package model

import (
	"testing"

	"latflow/internal/property"
)

func TestMain(m *testing.M) { property.Main(m) }
