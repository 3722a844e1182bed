# The procedures of docs/estate.md, under load. TestEstate runs this in namespaces of its own, whose first network is the router's.
#
#   east: E1 (repository), E2 (first release)
#   west: W1 (repository), W2 (first release), W3 (to be stolen)

await() { for _ in $(seq 600); do "$@" && return; sleep 0.1; done; return 1; }
on() { member=$1; shift; SIDING_HOME=$PWD/$member "$@"; }
mqsc() { echo "$2" | on $1 siding mqsc $1; }
shows() { mqsc $1 "$2" | tee shown | grep -q "$3" || { cat shown; false; }; }
lacks() { ! grep "$@"; }
doctor() { on E1 siding doctor E1 > findings || test $? = 1; cat findings; }
apply() { member=$1; shift; on $member siding apply $member common.mqsc $member.mqsc "$@"; }
address() { case $1 in E*) echo 10.1.${1#E}.2 ;; W*) echo 10.2.${1#W}.2 ;; esac; }
failures() { cat E1.log E2.log W1.log W2.log W3.log | grep -c 'state=RETRYING\|state=INACTIVE'; }

run() { # MEMBER PROGRAM FLAG...
	member=$1 program=$2; shift 2
	on $member ip netns exec $member $program run $member --bind $(address $member) --port 1414 "$@" >> $member.log 2>&1 &
	await mqsc $member 'PING QMGR'
}

define() { # MEMBER REPOSITORY
	cat > $1.mqsc <<-END
	DEFINE CHANNEL(TO.$1) CHLTYPE(CLUSRCVR) CLUSTER(SHOP)
	DEFINE CHANNEL(TO.$2) CHLTYPE(CLUSSDR) CLUSTER(SHOP) CONNAME('$(address $2)(1414)')
	END
}

produce() { # MEMBER
	n=0
	until test -e enough; do seq -f "$1-%.0f" $((n + 1)) $((n + 10)); n=$((n + 10)); sleep 0.05; done |
		tee $1.sent | on $1 siding put $1 ORDERS
}

consume() { # MEMBER
	until test -e arrived; do on $1 siding get $1 ORDERS --wait 1s; done > $1.got
}

# Waits until each of some members has consumed more, so that no step passes with the load stalled.
flows_to() {
	for member; do
		before=$(wc -l < $member.got)
		await sh -c "test \$(wc -l < $member.got) -gt $((before + 20))"
	done
}

add_key() { for m; do cat new.key >> $m/cluster.key; mqsc $m 'REFRESH SECURITY TYPE(SSL)'; done; }
drop_old_key() { for m; do cp new.key $m/cluster.key; mqsc $m 'REFRESH SECURITY TYPE(SSL)'; done; }

trap 'test $? = 0 || tail -n 40 *.log' EXIT

# The network.
mount -t tmpfs tmpfs /run
echo 1 > /proc/sys/net/ipv4/ip_forward
ip rule add from 10.1.0.0/16 to 10.2.0.0/16 ipproto udp blackhole
ip rule add from 10.2.0.0/16 to 10.1.0.0/16 ipproto udp blackhole
openssl genpkey -algorithm ed25519 -out first.key
for m in E1 E2 W1 W2 W3; do
	host=$(address $m)
	ip netns add $m
	ip link add to$m type veth peer name eth netns $m
	ip address add ${host%.2}.1/24 dev to$m
	ip link set to$m up
	ip -n $m address add $host/24 dev eth
	ip -n $m link set eth up
	ip -n $m route add default via ${host%.2}.1
	mkdir -m 700 $m
	cp first.key $m/cluster.key
done

# The definitions. The first release has no siding apply, so it takes the same files as it starts.
define E1 W1; define W1 E1; define E2 E1; define W2 W1; define W3 W1
echo 'ALTER QMGR REPOS(SHOP)' | tee -a E1.mqsc >> W1.mqsc
echo 'DEFINE QLOCAL(AUDIT) CLUSTER(SHOP)' >> W1.mqsc
for m in E1 W1 W3; do run $m siding; apply $m; done
for m in E2 W2; do run $m "$SIDING_TEST_RELEASED" --mqsc common.mqsc --mqsc $m.mqsc; done
for m in E1 E2 W1 W2 W3; do
	for other in E1 E2 W1 W2 W3; do await shows $m 'DISPLAY QCLUSTER(ORDERS) CLUSQMGR' "CLUSQMGR($other)"; done
done
await shows E1 'DISPLAY CHSTATUS(TO.W1) TRANSPORT' 'TRANSPORT(TCP)'
await shows E1 'DISPLAY CHSTATUS(TO.E2) TRANSPORT' 'TRANSPORT(UDP)'
shows E1 'DISPLAY CLUSQMGR(E2) VERSION' 'VERSION( )'

# The load. E2 and W2 get their consumers later, so their share crosses the upgrade in their stores.
producers= consumers=
for m in E1 W1; do (set +x; produce $m) & producers="$producers $!"; done
for m in E1 W1 W3; do : > $m.got; (set +x; consume $m) & consumers="$consumers $!"; done
flows_to E1 W1 W3
seq -f 'audit-%.0f' 500 | tee E2.sent | on E2 "$SIDING_TEST_RELEASED" put E2 AUDIT

# A new key is added. The first release works on beside that, but the doctor says that it holds up the change.
openssl genpkey -algorithm ed25519 -out new.key
add_key E1 E2 W1 W2 W3
doctor
grep '^WARNING key: E2, W2$' findings
mqsc E2 'PING CHANNEL(TO.E1)'

# The upgrade. What E2 had for the other site has waited for it.
shows W1 'DISPLAY QLOCAL(AUDIT) CURDEPTH' 'CURDEPTH(0)'
for m in E2 W2; do
	await shows $m 'DISPLAY QLOCAL(ORDERS) CURDEPTH' 'CURDEPTH([1-9]'
	on $m "$SIDING_TEST_RELEASED" stop $m
	run $m siding
	apply $m --check
	: > $m.got; (set +x; consume $m) & consumers="$consumers $!"
	await shows E1 "DISPLAY CLUSQMGR($m) VERSION" 'VERSION([^ ]'
done
await shows W1 'DISPLAY QLOCAL(AUDIT) CURDEPTH' 'CURDEPTH(500)'
await shows E1 'DISPLAY CHSTATUS(TO.W2) TRANSPORT' 'TRANSPORT(TCP)'
await shows W1 'DISPLAY CHSTATUS(TO.E2) TRANSPORT' 'TRANSPORT(TCP)'
flows_to E1 E2 W1 W2 W3

# The old key goes, and no channel so much as reconnects.
doctor
lacks 'Not known to have' findings
failed=$(failures)
drop_old_key W2 E1 W3 E2 W1
flows_to E1 E2 W1 W2 W3
test $(failures) = $failed
doctor
lacks '^WARNING key\|^PROBLEM' findings

# W3 is expelled.
for m in E1 E2 W1 W2; do mqsc $m 'STOP CHANNEL(TO.W3)'; done
for m in E1 W1; do await shows $m 'DISPLAY CHSTATUS(TO.W3) INDOUBT' 'INDOUBT(NO)'; done
echo 'SET CHLAUTH(*) TYPE(QMGRMAP) QMNAME(W3) USERSRC(NOACCESS)' >> common.mqsc
for m in E1 E2 W1 W2; do apply $m; done
mqsc E1 'RESET CLUSTER(SHOP) ACTION(FORCEREMOVE) QMNAME(W3)'
openssl genpkey -algorithm ed25519 -out new.key
add_key E1 E2 W1 W2
drop_old_key E1 E2 W1
doctor
grep '^PROBLEM expelled: W2$' findings
drop_old_key W2
doctor
lacks 'expelled\|^WARNING key\|^PROBLEM' findings
mqsc W3 'PING CHANNEL(TO.W1)' | grep 'do not share a cluster.key'
mqsc W3 'PING CHANNEL(TO.E1)' | grep 'do not share a cluster.key'
flows_to E1 E2 W1 W2

# Every message has arrived once.
touch enough
for pid in $producers; do wait $pid; done
on W1 siding get W1 AUDIT > audit.got
await sh -c 'test $(cat *.got | wc -l) -ge $(cat *.sent | wc -l)'
for m in E1 E2 W1 W2; do
	await shows $m 'DISPLAY QLOCAL(SYSTEM.CLUSTER.TRANSMIT.QUEUE) CURDEPTH' 'CURDEPTH(0)'
	shows $m 'DISPLAY QLOCAL(SYSTEM.DEAD.LETTER.QUEUE) CURDEPTH' 'CURDEPTH(0)'
	apply $m --check
done
for m in E1 E2 W1 W2 W3; do await shows $m 'DISPLAY QLOCAL(ORDERS) CURDEPTH' 'CURDEPTH(0)'; done
touch arrived
for pid in $consumers; do wait $pid; done
sort *.sent > all-sent
sort *.got | cmp all-sent -
