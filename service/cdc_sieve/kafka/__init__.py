"""Reading from and writing to Kafka. The only package that imports aiokafka."""
