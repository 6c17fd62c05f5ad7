package io.ferrolake.bridge

import io.delta.exceptions
import org.apache.spark.SparkException
import org.apache.spark.sql.delta.{DeltaAnalysisException, DeltaArithmeticException, DeltaIllegalArgumentException, DeltaIllegalStateException, DeltaTableFeatureException, DeltaUnsupportedOperationException, SparkInternals}
import org.apache.spark.sql.delta.schema.InvariantViolationException

/** Gives each error condition the exception class that delta-spark programs catch. */
object Errors {
  def apply(condition: String, explanation: String): Throwable = {
    val message = s"[$condition] $explanation"
    condition.stripPrefix("DELTA_").takeWhile(_ != '.') match {
      case "CONCURRENT_APPEND" => new exceptions.ConcurrentAppendException(message)
      case "CONCURRENT_DELETE_DELETE" => new exceptions.ConcurrentDeleteDeleteException(message)
      case "CONCURRENT_DELETE_READ" => new exceptions.ConcurrentDeleteReadException(message)
      case "CONCURRENT_TRANSACTION" => new exceptions.ConcurrentTransactionException(message)
      case "CONCURRENT_WRITE" => new exceptions.ConcurrentWriteException(message)
      case "METADATA_CHANGED" => new exceptions.MetadataChangedException(message)
      case "PROTOCOL_CHANGED" => new exceptions.ProtocolChangedException(message)
      case "FERROLAKE_UNSUPPORTED" | "OPTIMIZE_FULL_NOT_SUPPORTED" |
          "UNSUPPORTED_GENERATE_WITH_DELETION_VECTORS" |
          "UNSUPPORTED_MANIFEST_GENERATION_WITH_COLUMN_MAPPING" | "CANNOT_MODIFY_APPEND_ONLY" |
          "CLUSTERING_WITH_PARTITION_PREDICATE" | "CHANGE_DATA_FEED_INCOMPATIBLE_DATA_SCHEMA" |
          "CANNOT_MODIFY_TABLE_PROPERTY" | "SOURCE_IGNORE_DELETE" | "SOURCE_TABLE_IGNORE_CHANGES" |
          "STREAMING_INCOMPATIBLE_SCHEMA_CHANGE_USE_SCHEMA_LOG" | "IDENTITY_COLUMNS_UNSUPPORTED_DATA_TYPE" |
          "UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE" | "MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE" =>
        new DeltaUnsupportedOperationException(condition, message)
      case "ILLEGAL_OPTION" | "MODE_NOT_SUPPORTED" | "RESTORE_MISSING_DATA_FILES" |
          "VACUUM_RETENTION_PERIOD_NEGATIVE" | "VACUUM_RETENTION_PERIOD_TOO_SHORT" |
          "ZORDERING_COLUMN_DOES_NOT_EXIST" | "ZORDERING_ON_PARTITION_COLUMN" | "INVALID_CDC_RANGE" |
          "CDC_START_VERSION_AFTER_LATEST" | "INVALID_IDEMPOTENT_WRITES_OPTIONS" |
          "VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED" | "MISSING_PATH" | "UNSUPPORTED_MULTIPLE_PATHS" |
          "INVALID_INTERVAL" | "INVALID_CALENDAR_INTERVAL_EMPTY" | "INVALID_ISOLATION_LEVEL" |
          "COLUMN_DATA_SKIPPING_NOT_SUPPORTED_TYPE" | "TIME_TRAVEL_INVALID_BEGIN_VALUE" |
          "CDC_READ_NULL_RANGE_BOUNDARY" | "CLONE_AMBIGUOUS_TARGET" |
          "STARTING_VERSION_AND_TIMESTAMP_BOTH_SET" | "REPLACE_WHERE_WITH_DYNAMIC_PARTITION_OVERWRITE" |
          "OVERWRITE_SCHEMA_WITH_DYNAMIC_PARTITION_OVERWRITE" | "DYNAMIC_PARTITION_OVERWRITE_DISABLED" |
          "INCOMPATIBLE_DATAFRAME_OPTIONS" | "OVERWRITE_BY_FILTER_INCOMPATIBLE_REPLACE_ON_OR_USING" |
          "DYNAMIC_PARTITION_OVERWRITE_INCOMPATIBLE_REPLACE_ON_OR_USING" |
          "COLUMN_DATA_SKIPPING_NOT_SUPPORTED_PARTITIONED_COLUMN" | "TABLE_FOR_PATH_UNSUPPORTED_HADOOP_CONF" |
          "ONEOF_IN_TIMETRAVEL" | "DUPLICATE_DATA_SKIPPING_COLUMNS" | "UNSUPPORTED_DEEP_CLONE" =>
        new DeltaIllegalArgumentException(condition, message)
      case "NOT_NULL_CONSTRAINT_VIOLATED" | "MISSING_NOT_NULL_COLUMN_VALUE" |
          "VIOLATE_CONSTRAINT_WITH_VALUES" | "EXCEED_CHAR_VARCHAR_LIMIT" =>
        new InvariantViolationException(condition, message)
      case "UNSUPPORTED_FEATURES_FOR_READ" | "UNSUPPORTED_FEATURES_FOR_WRITE" |
          "FEATURES_REQUIRE_MANUAL_ENABLEMENT" | "UNSUPPORTED_FEATURES_IN_CONFIG" |
          "READ_FEATURE_PROTOCOL_REQUIRES_WRITE" | "UNSUPPORTED_FEATURE_STATUS" |
          "INVALID_PROTOCOL_VERSION" =>
        new DeltaTableFeatureException(condition, message)
      case "VERSIONS_NOT_CONTIGUOUS" | "CANNOT_VACUUM_LITE" | "UNSUPPORTED_NON_EMPTY_CLONE" |
          "STATE_RECOVER_ERROR" | "SCHEMA_CHANGED_WITH_VERSION" | "MISSING_FILES_UNEXPECTED_VERSION" |
          "STREAMING_METADATA_EVOLUTION" | "DIFFERENT_DELTA_TABLE_READ_BY_STREAMING_SOURCE" |
          "TRUNCATED_TRANSACTION_LOG" | "ROW_TRACKING_ILLEGAL_PROPERTY_COMBINATION" |
          "RESERVED_CDC_COLUMNS_ON_WRITE" | "INVALID_FORMAT_FROM_SOURCE_VERSION" |
          "INVALID_SOURCE_OFFSET_FORMAT" | "STREAMING_CANNOT_CONTINUE_PROCESSING_POST_SCHEMA_EVOLUTION" |
          "LOG_FILE_NOT_FOUND_FOR_STREAMING_SOURCE" | "FAILED_CAST_PARTITION_VALUE" |
          "UNSUPPORTED_TYPE_CHANGE_IN_SCHEMA" | "TABLE_ALREADY_CONTAINS_CDC_COLUMNS" |
          "STREAMING_SCHEMA_LOG_DESERIALIZE_FAILED" | "TABLE_FOUND_IN_EXECUTOR" |
          "DELETION_VECTOR_CHECKSUM_MISMATCH" =>
        new DeltaIllegalStateException(condition, message)
      case dropping if dropping.startsWith("FEATURE_") => new DeltaTableFeatureException(condition, message)
      case "CAST_OVERFLOW_IN_TABLE_WRITE" => new DeltaArithmeticException(condition, message)
      case own if own.startsWith("FERROLAKE_") => new DeltaIllegalStateException(condition, message)
      case _ => new DeltaAnalysisException(condition, message)
    }
  }

  def unsupported(what: String): Throwable =
    apply("FERROLAKE_UNSUPPORTED", s"$what is not supported by Ferrolake.")

  private[bridge] def fromCore(condition: String, explanation: String, path: String): Throwable =
    if (condition == "FERROLAKE_CANCELLED") SparkInternals.taskKilled()
    else if (Seq("DELTA_", "FERROLAKE_", "RESERVED_CDC_").exists(condition.contains))
      apply(condition, explanation)
    else
      new SparkException(s"[$condition] $explanation", null, Some(condition),
        Option(path).map("path" -> _).toMap)
}
