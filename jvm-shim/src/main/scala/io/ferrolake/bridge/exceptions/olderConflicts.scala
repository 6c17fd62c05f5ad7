package org.apache.spark.sql.delta

// The older names of the exceptions in `io.delta.exceptions`, which programs still catch.

abstract class DeltaConcurrentModificationException(message: String)
    extends java.util.ConcurrentModificationException(message)

class ConcurrentAppendException(message: String)
    extends io.delta.exceptions.DeltaConcurrentModificationException(message)

class ConcurrentDeleteReadException(message: String)
    extends io.delta.exceptions.DeltaConcurrentModificationException(message)

class ConcurrentDeleteDeleteException(message: String)
    extends io.delta.exceptions.DeltaConcurrentModificationException(message)

class ConcurrentTransactionException(message: String)
    extends io.delta.exceptions.DeltaConcurrentModificationException(message)

class ConcurrentWriteException(message: String)
    extends io.delta.exceptions.DeltaConcurrentModificationException(message)

class MetadataChangedException(message: String)
    extends io.delta.exceptions.DeltaConcurrentModificationException(message)

class ProtocolChangedException(message: String)
    extends io.delta.exceptions.DeltaConcurrentModificationException(message)
