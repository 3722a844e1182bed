package brokerxml

import "testing"

// Stores hold both of these. If either changes, an upgrade applies every broker.xml again.
func TestWhatTellsThatAFileIsUnchangedNeverChanges(t *testing.T) {
	got := mustTranslate(t, sample(t, "clustered.xml"))
	if script, want := string(got.FirstReleaseScript()), sample(t, "clustered.first-release.mqsc"); script != want {
		t.Errorf("got\n%s\nwant\n%s", script, want)
	}
	got = mustTranslate(t, whole(forAll("<message-load-balancing>${mode}</message-load-balancing>")+"<name>${absent:x}</name>"))
	if want := "ea4b128bbeeff0872fdccf048a51e1732df5264cc8e24606d6a447ea81521a2d"; got.SourceDigest != want {
		t.Errorf("the source's digest is %s, want %s", got.SourceDigest, want)
	}
}

func TestAnIncludedFileIsPartOfTheSource(t *testing.T) {
	digest := func(part string) string {
		return mustTranslate(t, whole(`<xi:include href="part"/>`), "part", part).SourceDigest
	}
	plain := digest(withQueue(`<queue name="q"/>`))
	if digest(withQueue("\r\n  <!-- ours --><queue name='q'></queue>")) != plain {
		t.Error("a file that is only written otherwise counts as changed")
	}
	if digest(withQueue(`<queue name="r"/>`)) == plain {
		t.Error("a changed file counts as the same")
	}
}

func TestTheFirstReleaseMadeNothingOfAnIDCacheSize(t *testing.T) {
	const size = "<id-cache-size>5</id-cache-size>"
	for with, without := range map[string]string{whole(size + forAll(size)): whole(""), forAll(size): forAll("")} {
		if got, want := mustTranslate(t, with).FirstReleaseScript(), mustTranslate(t, without).FirstReleaseScript(); string(got) != string(want) {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestTheFirstReleaseMadeNothingOfWhatIsReadSince(t *testing.T) {
	got := mustTranslate(t, sample(t, "features.xml"))
	if script, want := string(got.FirstReleaseScript()), sample(t, "features.first-release.mqsc"); script != want {
		t.Errorf("got\n%s\nwant\n%s", script, want)
	}
}
