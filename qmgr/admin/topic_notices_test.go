package admin

import "testing"

func TestATopicOrSubscriptionThatMayNotDoWhatWasMeantDrawsANotice(t *testing.T) {
	f := start(t)
	f.all("DEF QL(Q)")
	for _, c := range [][2]string{
		{"DEF TOPIC(T) TOPICSTR('a')", ""},
		{"DEF SUB(S) TOPICOBJ(T) DEST(Q)", ""},
		{"DEF QA(A) TARGTYPE(TOPIC) TARGET(T)", ""},
		{"DEF TOPIC(BLANK)", "has no TOPICSTR"},
		{"DEF TOPIC(WILD) TOPICSTR('a/#')", "plain text"},
		{"DEF TOPIC(SLASH) TOPICSTR('a/')", "does not cover a/x"},
		{"ALTER TOPIC(T) MDURMDL(Q)", "is not a QMODEL"},
		{"ALTER TOPIC(T) MDURMDL(' ') TOPICSTR('b')", "its new string: SUB(S) and QALIAS(A)"},
		{"DEF SUB(STAR) TOPICSTR('a/b*') DEST(Q)", "must fill its level"},
		{"DEF SUB(LOST) TOPICSTR('a') DEST(NOSUCH)", "its DEST, NOSUCH,"},
		{"DEF SUB(FAR) TOPICSTR('a') DEST(Q) DESTQMGR(QMX)", "its DESTQMGR, QMX,"},
		{"ALTER QL(Q) STREAMQ(NOSUCH)", "its STREAMQ, NOSUCH,"},
		{"DELETE TOPIC(T)", "SUB(S) and QALIAS(A)"},
		{"ALTER SUB(S)", "until TOPIC(T) is defined"},
	} {
		f.expectNotice(c[0], c[1])
	}
}
