package mqsc

// SystemObjects returns the objects that a new queue manager has.
func SystemObjects() []Object {
	objects := []Object{
		{Kind: KindQMgr},
		{KindQLocal, "SYSTEM.DEAD.LETTER.QUEUE", map[Attr]string{
			"DESCR": "Messages that could not be delivered", "MAXDEPTH": "999999999", "MAXMSGL": "104857600",
		}},
		{KindQLocal, "SYSTEM.CLUSTER.TRANSMIT.QUEUE", map[Attr]string{
			"DESCR": "Messages waiting for other cluster members", "USAGE": "XMITQ", "MAXDEPTH": "999999999", "MAXMSGL": "104857600",
		}},
		{KindQModel, "SYSTEM.CLUSTER.TRANSMIT.MODEL.QUEUE", map[Attr]string{
			"DESCR": "Model of one cluster sender's transmission queue", "DEFTYPE": "PERMDYN",
			"USAGE": "XMITQ", "MAXDEPTH": "999999999", "MAXMSGL": "104857600",
		}},
	}
	for _, kind := range kindTable {
		if kind.template != "" {
			objects = append(objects, Object{Kind: kind.kind, Name: kind.template})
		}
	}
	return objects
}
