"""Applications that read JSON from one topic and write it to another, and do nothing else."""

import json


def quix_streams(address, source, sink):
    from quixstreams import Application

    app = Application(address, consumer_group=sink, auto_offset_reset="earliest", loglevel="WARNING")
    app.dataframe(app.topic(source)).to_topic(app.topic(sink))
    app.run()


def kafka_python(address, source, sink):
    """Tuned as demur's own client is, and committing after delivery as demur does."""
    from kafka import KafkaConsumer, KafkaProducer

    shared = {"bootstrap_servers": address, "metrics_enabled": False}
    reading = {"auto_offset_reset": "earliest", "enable_auto_commit": False, "max_poll_records": 2000}
    consumer = KafkaConsumer(source, group_id=sink, **shared, **reading)
    producer = KafkaProducer(batch_size=262_144, linger_ms=50, **shared)
    while True:
        batches = consumer.poll(timeout_ms=5000).values()
        for messages in batches:
            for message in messages:
                producer.send(sink, json.dumps(json.loads(message.value)).encode(), message.key)
        if batches:
            producer.flush()
            consumer.commit()
