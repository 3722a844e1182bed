<configuration>
  <jms>
    <queue name="letters"><selector string="urgent = TRUE"/></queue>
    <topic name="news"/>
  </jms>
  <core>
    <wildcard-addresses><delimiter>/</delimiter></wildcard-addresses>
    <acceptors>
      <acceptor name="amqp">tcp://127.0.0.1:5672?protocols=AMQP;anycastPrefix=queue/;useEpoll=true</acceptor>
    </acceptors>
    <security-settings>
      <security-setting match="#"><permission type="consume" roles="staff"/></security-setting>
      <security-setting match="event/#"><permission type="send" roles="till, staff"/></security-setting>
    </security-settings>
    <address-settings>
      <address-setting match="#">
        <dead-letter-address>DLA</dead-letter-address>
        <auto-create-dead-letter-resources>true</auto-create-dead-letter-resources>
        <redelivery-delay>500</redelivery-delay>
      </address-setting>
      <address-setting match="event/#">
        <expiry-address>stale</expiry-address>
        <auto-create-dead-letter-resources>false</auto-create-dead-letter-resources>
        <max-size-bytes>10MB</max-size-bytes>
        <address-full-policy>FAIL</address-full-policy>
      </address-setting>
      <address-setting match="late orders"><max-delivery-attempts>2</max-delivery-attempts></address-setting>
    </address-settings>
    <queues>
      <queue name="archive"><address>event/sale</address></queue>
    </queues>
    <addresses>
      <address name="prices"><multicast><queue name="latest" last-value-key="item"/></multicast></address>
      <address name="late orders"><anycast><queue name="late" exclusive="true"/></anycast></address>
    </addresses>
  </core>
</configuration>
