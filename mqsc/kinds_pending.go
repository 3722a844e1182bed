package mqsc

const (
	KindQAlias     Kind   = "QALIAS"
	KindQRemote    Kind   = "QREMOTE"
	KindQModel     Kind   = "QMODEL"
	KindSdr        Kind   = "SDR"
	KindSvr        Kind   = "SVR"
	KindRcvr       Kind   = "RCVR"
	KindRqstr      Kind   = "RQSTR"
	KindNamelist   Kind   = "NAMELIST"
	FamilyNamelist Family = "NAMELIST"
)
