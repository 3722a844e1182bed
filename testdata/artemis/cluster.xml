<connectors>
  <connector name="own">tcp://127.0.0.1:${OWN_PORT}</connector>
  <connector name="second">tcp://127.0.0.1:${SECOND_PORT}</connector>
  <connector name="third">tcp://127.0.0.1:${THIRD_PORT}</connector>
</connectors>
<cluster-connections>
  <cluster-connection name="trio">
    <address>!local.</address>
    <connector-ref>own</connector-ref>
    <retry-interval>100</retry-interval>
    <message-load-balancing>${MODE}</message-load-balancing>
    <max-hops>1</max-hops>
    <static-connectors>
      <connector-ref>second</connector-ref>
      <connector-ref>third</connector-ref>
    </static-connectors>
  </cluster-connection>
</cluster-connections>
