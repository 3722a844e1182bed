<?xml version="1.0" encoding="UTF-8"?>
<!-- One member of a cluster of three, laid out as "artemis create" leaves a file. -->
<configuration xmlns="urn:activemq" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
               xsi:schemaLocation="urn:activemq /schema/artemis-configuration.xsd">
  <core xmlns="urn:activemq:core">
    <name>east</name>
    <journal-directory>${artemis.instance}/data/journal</journal-directory>
    <connectors>
      <connector name="self">tcp://localhost:${east.port:61616}</connector>
      <connector name="west">tcp://localhost:61617</connector>
      <connector name="north">tcp://127.0.0.1:61618?sslEnabled=true;trustStorePassword=hush</connector>
    </connectors>
    <acceptors>
      <acceptor name="artemis">tcp://0.0.0.0:61616?protocols=CORE,AMQP;keyStorePassword=hush</acceptor>
    </acceptors>
    <cluster-password>hush</cluster-password>
    <cluster-connections>
      <cluster-connection name="shop">
        <address>!audit</address>
        <connector-ref>self</connector-ref>
        <retry-interval>500</retry-interval>
        <message-load-balancing>ON_DEMAND</message-load-balancing>
        <max-hops>1</max-hops>
        <static-connectors allow-direct-connections-only="false">
          <connector-ref>self</connector-ref>
          <connector-ref>west</connector-ref>
          <connector-ref>north</connector-ref>
        </static-connectors>
      </cluster-connection>
    </cluster-connections>
    <security-settings>
      <security-setting match="#"><permission type="send" roles="shop"/></security-setting>
    </security-settings>
    <address-settings>
      <address-setting match="activemq.management#">
        <dead-letter-address>DLQ</dead-letter-address>
      </address-setting>
      <address-setting match="#">
        <dead-letter-address>DLA</dead-letter-address>
        <expiry-address>ExpiryQueue</expiry-address>
        <address-full-policy>PAGE</address-full-policy>
      </address-setting>
      <address-setting match="orders.*">
        <redistribution-delay>250</redistribution-delay>
        <max-delivery-attempts>-1</max-delivery-attempts>
        <auto-create-queues>false</auto-create-queues>
      </address-setting>
    </address-settings>
    <addresses>
      <address name="DLA"><anycast><queue name="DLQ"/></anycast></address>
      <address name="orders.new">
        <anycast><queue name="new-orders" max-consumers="1" purge-on-no-consumers="false"/></anycast>
      </address>
      <address name="prices">
        <multicast>
          <queue name="prices.swiss"><filter string="city = 'Zürich' AND price &lt; 5"/></queue>
        </multicast>
      </address>
      <address name="audit"><anycast><queue name="audit"><durable>true</durable></queue></anycast></address>
    </addresses>
  </core>
</configuration>
