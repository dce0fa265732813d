package main

import (
	"flag"
	"os"
	"strconv"

	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/controller/system/wire"
)

const (
	formatConsole = "console"
	formatJSON    = "json"
)

// setUpLogging puts zap behind klog, for client-go's messages as well as Quorate's.
func setUpLogging(format string, verbosity int) {
	config := zap.NewProductionEncoderConfig()
	config.EncodeTime = zapcore.ISO8601TimeEncoder
	config.EncodeLevel = func(level zapcore.Level, out zapcore.PrimitiveArrayEncoder) {
		// Verbosity n is zap's level -n, for which it has no name.
		zapcore.LowercaseLevelEncoder(max(level, zapcore.DebugLevel), out)
	}
	encoder := zapcore.NewConsoleEncoder(config)
	if format == formatJSON {
		encoder = zapcore.NewJSONEncoder(config)
	}
	core := zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), zapcore.Level(-verbosity))
	klog.SetLoggerWithOptions(zapr.NewLogger(zap.New(core)), klog.ContextualLogger(true))
	wire.SilenceStandardLog()

	// Calls of klog.V are filtered by klog before they reach the logger.
	var flags flag.FlagSet
	klog.InitFlags(&flags)
	_ = flags.Set("v", strconv.Itoa(verbosity)) // Any integer is accepted.
}
