"""Administers queue manager A with pymqrest, as it comes: its strict mapping fails on any attribute that IBM MQ does not have.

Arguments: the base URL, the user, and the checks to run if not all. The password is in $SIDING_PASSWORD. The story pymqrest.txtar sets the scene.
"""

import os
import sys
import unittest

from pymqrest import BasicAuth, EnsureAction, LTPAAuth, MQRESTCommandError, MQRESTSession, SyncConfig

URL, USER, PASSWORD = sys.argv[1], sys.argv[2], os.environ["SIDING_PASSWORD"]
SOON = SyncConfig(timeout_seconds=60, poll_interval_seconds=0.02)

# One login, since checking a password is slow on purpose.
mq = MQRESTSession(URL, "A", credentials=LTPAAuth(USER, PASSWORD))
unmapped = MQRESTSession(URL, "A", credentials=LTPAAuth(USER, PASSWORD), map_attributes=False)


class Checks(unittest.TestCase):
    def test_first_call(self):
        session = MQRESTSession(URL, "A", credentials=BasicAuth(USER, PASSWORD))
        self.assertEqual(session.display_qmgr()["queue_manager_name"], "A")

    def test_groups(self):
        shown = {group: mq.display_qmgr(response_parameters=[group]) for group in ("chinit", "cluster", "event", "pubsub", "system")}
        self.assertEqual(shown["cluster"]["repository_name"], "DEMO")
        self.assertNotIn("repository_name", shown["event"])
        self.assertEqual(set().union(*shown.values()), set(mq.display_qmgr()))

    def test_manager_status(self):
        self.assertIn("RUNNING", mq.display_qmstatus().values())
        self.assertEqual(mq.display_qmstatus(response_parameters=["log"])["log_type"], "CIRCULAR")
        self.assertEqual(mq.display_cmdserv(), {})

    def test_every_object_maps(self):
        for display in (mq.display_queue, mq.display_qstatus, mq.display_channel, mq.display_chstatus, mq.display_listener,
                        mq.display_namelist, mq.display_process, mq.display_topic, mq.display_conn):
            with self.subTest(display.__name__):
                self.assertTrue(display("*"))
        hosts = [q.get("cluster_queue_manager") for q in mq.display_queue("ORDERS", response_parameters=["clusinfo", "cluster_queue_manager"])]
        self.assertIn("A", hosts)

    def test_queue_status(self):
        busy = mq.display_qstatus("ORD*", where="current_queue_depth GT 0")
        self.assertEqual([(q["queue_name"], q["current_queue_depth"]) for q in busy], [("ORDERS", 3)])

    def test_channel_user(self):
        statuses = mq.display_chstatus("TO.A", response_parameters=["mca_user"])
        self.assertEqual({s["mca_user"] for s in statuses}, {"peer"})

    def test_lists_are_arrays(self):
        mq.define_namelist("PAIR", request_parameters={"names": ["ONE", "TWO"], "replace": "yes"})
        self.assertEqual(mq.display_namelist("PAIR")[0]["names"], ["ONE", "TWO"])
        self.assertEqual(mq.ensure_namelist("PAIR", {"names": ["ONE", "TWO"]}).action, EnsureAction.UNCHANGED)
        grants = unmapped.display_authrec(request_parameters={"principal": "peer", "objtype": "queue"})
        self.assertEqual(grants[0]["authlist"], ["PUT"])

    def test_members(self):
        # pymqrest has no names for most of these attributes, IBM MQ's or not.
        members = unmapped.display_clusqmgr("*")
        self.assertEqual({m["clusqmgr"] for m in members}, {"A", "B"})
        self.assertNotIn("draining", members[0])

    def test_lifecycles(self):
        for kind, shown_as, name, fixed in (
            ("qlocal", "queue", "T.LOCAL", {"default_persistence": "yes"}),
            ("qremote", "queue", "T.REMOTE", {"remote_queue_name": "ORDERS", "remote_queue_manager_name": "B"}),
            ("qalias", "queue", "T.ALIAS", {"target_queue_name": "ORDERS"}),
            ("qmodel", "queue", "T.MODEL", {"definition_type": "TEMPDYN"}),
            ("channel", "channel", "T.CLIENT", {"channel_type": "SVRCONN", "transport_type": "TCP"}),
            ("listener", "listener", "T.LISTENER", {"transport_type": "TCP", "start_mode": "MANUAL"}),
            ("process", "process", "T.PROCESS", {"application_id": "/bin/true"}),
            ("topic", "topic", "T.TOPIC", {"topic_string": "t/topic"}),
            ("namelist", "namelist", "T.NAMES", {"names": ["ORDERS"]}),
        ):
            with self.subTest(kind):
                ensure, display = getattr(mq, "ensure_" + kind), getattr(mq, "display_" + shown_as)
                actions = [ensure(name, fixed | {"description": text}).action for text in ("first", "first", "second")]
                self.assertEqual(actions, [EnsureAction.CREATED, EnsureAction.UNCHANGED, EnsureAction.UPDATED])
                self.assertEqual(display(name)[0]["description"], "second")
                getattr(mq, "delete_" + shown_as)(name)
                self.assertRaises(MQRESTCommandError, display, name)

    def test_restart_channel(self):
        mq.restart_channel("TO.B", config=SOON)
        self.assertEqual(mq.display_chstatus("TO.B")[0]["channel_status"], "RUNNING")


unittest.main(argv=sys.argv[:1] + sys.argv[3:])
