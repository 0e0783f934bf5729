#!/usr/bin/env bash
# Runs a single-node Apache Kafka in KRaft mode on loopback, in the foreground, from Apache's Maven artifacts.
#
#   deploy/local-kafka.sh [PORT [DATA_FOLDER]]
#
# Clients connect to 127.0.0.1:PORT (9092). The controller takes CONTROLLER_PORT (PORT + 1). Topics last
# from run to run in DATA_FOLDER. Needs Java 17 or later and, for the first run's 55 MB download, Maven.
# For TLS or a cluster, MORE_PROPERTIES adds lines that override those below, and CLUSTER_ID is shared.
# With DOWNLOAD_ONLY set, it starts nothing.
set -euo pipefail

kafka_version=4.3.2
log4j_version=2.25.5
cache=${XDG_CACHE_HOME:-$HOME/.cache}/stream-nb
libs=$cache/kafka-$kafka_version
port=${1:-9092}
data=${2:-$cache/kafka-data-$port}
controller_port=${CONTROLLER_PORT:-$((port + 1))}

need() {
  command -v "$1" >/dev/null || { echo "$0 needs $2, and $1 is not on the PATH" >&2; exit 1; }
}

dependency() {
  echo "<dependency><groupId>$1</groupId><artifactId>$2</artifactId><version>$3</version></dependency>"
}

download() {
  need mvn Maven
  echo "Downloading Apache Kafka $kafka_version to $libs" >&2
  mkdir -p "$cache"
  local work
  work=$(mktemp -d "$cache/download.XXXXXX")
  cat >"$work/pom.xml" <<POM
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>kafka</artifactId><version>1</version>
  <dependencies>
    $(dependency org.apache.kafka kafka_2.13 $kafka_version)
    $(dependency org.apache.kafka kafka-tools $kafka_version)
    $(dependency org.apache.logging.log4j log4j-slf4j-impl $log4j_version)
  </dependencies>
</project>
POM
  mvn -q -B -f "$work/pom.xml" dependency:copy-dependencies -DoutputDirectory=libs >&2
  [ -d "$libs" ] || mv "$work/libs" "$libs" # only a whole download gets the name
  rm -r "$work"
}

need java "Java 17 or later"
[ -d "$libs" ] || download
[ -z "${DOWNLOAD_ONLY:-}" ] || exit 0
mkdir -p "$data"
cd "$data"

cat >server.properties <<PROPERTIES
process.roles=broker,controller
node.id=1
log.dirs=topics
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller_port
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:$controller_port
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
${MORE_PROPERTIES:-}
PROPERTIES

java=(java -Xmx1g -cp "$libs/*")
if [ ! -f topics/meta.properties ]; then
  cluster_id=${CLUSTER_ID:-$("${java[@]}" kafka.tools.StorageTool random-uuid)}
  "${java[@]}" kafka.tools.StorageTool format --cluster-id="$cluster_id" --config server.properties >/dev/null
fi
echo "Starting Kafka on 127.0.0.1:$port with its data in $PWD. Ctrl-C stops it." >&2
exec "${java[@]}" kafka.Kafka server.properties
