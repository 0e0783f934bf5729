"""The real command, in a process that sends itself SIGKILL at the worst moment."""

import os
import signal

from stream_nb.cli.main import main
from stream_nb.streaming.entries import Chunk, read_entry
from stream_nb.transport.kafka import KafkaLog

real_write = KafkaLog.write
predictions = 0


def write(log, topic, records):
    global predictions
    if topic.name.endswith(".predictions"):
        predictions += len(records)
        if predictions > 500:  # these messages were read, and their predictions never leave
            os.kill(os.getpid(), signal.SIGKILL)
    real_write(log, topic, records)
    entry = read_entry(0, records[0][1]) if records else None
    if isinstance(entry, Chunk) and entry.count > 1:  # the broker has only a snapshot's first chunk
        os.kill(os.getpid(), signal.SIGKILL)


KafkaLog.write = write
main()
