<!-- Artemis and Siding both start from this file. The test puts the stories' parts, and cluster.xml, in place of the comments below. -->
<configuration xmlns="urn:activemq">
  <core xmlns="urn:activemq:core">
    <!-- These make Artemis quick to start, and quick to notice what has expired or fallen out of use. -->
    <security-enabled>false</security-enabled>
    <jmx-management-enabled>false</jmx-management-enabled>
    <max-disk-usage>-1</max-disk-usage>
    <journal-type>NIO</journal-type>
    <journal-datasync>false</journal-datasync>
    <journal-buffer-timeout>0</journal-buffer-timeout>
    <journal-file-size>1M</journal-file-size>
    <message-expiry-scan-period>100</message-expiry-scan-period>
    <address-queue-scan-period>100</address-queue-scan-period>

    <acceptors>
      <acceptor name="clients">tcp://127.0.0.1:${AMQP_PORT}?protocols=AMQP;anycastPrefix=any/;multicastPrefix=multi/</acceptor>
      <acceptor name="members">tcp://127.0.0.1:${OWN_PORT}?protocols=CORE</acceptor>
    </acceptors>
    <!-- cluster -->

    <address-settings>
      <!-- As in the file that "artemis create" writes. -->
      <address-setting match="#">
        <auto-delete-queues>false</auto-delete-queues>
        <auto-delete-addresses>false</auto-delete-addresses>
      </address-setting>
      <!-- address-settings -->
    </address-settings>

    <addresses>
      <!-- addresses -->
    </addresses>

    <diverts>
      <!-- diverts -->
    </diverts>
  </core>
</configuration>
