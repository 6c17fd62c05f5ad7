//! Failures, each with the condition under which users know it.

use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! conditions {
    ($($variant:ident = $name:literal,)*) => {
        /// What went wrong. The shim picks an exception class by [`Condition::name`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Condition { $($variant,)* }

        impl Condition {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

conditions! {
    Internal = "FERROLAKE_INTERNAL",
    Unsupported = "FERROLAKE_UNSUPPORTED",
    Cancelled = "FERROLAKE_CANCELLED",
    Storage = "FERROLAKE_STORAGE",
    FileNotFound = "FERROLAKE_FILE_NOT_FOUND",
    Corrupt = "FERROLAKE_CORRUPT_FILE",
    CommitUnknown = "FERROLAKE_COMMIT_STATE_UNKNOWN",
    FilesVacuumed = "FERROLAKE_FILES_VACUUMED",
    DataFileMissing = "FAILED_READ_FILE.FILE_NOT_EXIST",
    DataFileUnreadable = "FAILED_READ_FILE.NO_HINT",
    ColumnTypeMismatch = "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
    ReadAncientDatetime = "INCONSISTENT_BEHAVIOR_CROSS_VERSION.READ_ANCIENT_DATETIME",
    WriteAncientDatetime = "INCONSISTENT_BEHAVIOR_CROSS_VERSION.WRITE_ANCIENT_DATETIME",
    DefaultsNotEnabled = "WRONG_COLUMN_DEFAULTS_FOR_DELTA_FEATURE_NOT_ENABLED",
    ReservedColumnWritten = "RESERVED_CDC_COLUMNS_ON_WRITE",
    OtherTable = "DIFFERENT_DELTA_TABLE_READ_BY_STREAMING_SOURCE",
    AllColumnsPartition = "DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION",
    AllVoidColumns = "DELTA_CANNOT_WRITE_EMPTY_SCHEMA.TABLE_ALL_VOID_COLUMNS",
    AllVoidFields = "DELTA_CANNOT_WRITE_EMPTY_SCHEMA.STRUCT_ALL_VOID_FIELDS",
    AppendOnly = "DELTA_CANNOT_MODIFY_APPEND_ONLY",
    ChangeColumn = "DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP",
    ChangeFeedSchema = "DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_DATA_SCHEMA",
    ClusteringColumnCount = "DELTA_CLUSTER_BY_INVALID_NUM_COLUMNS",
    ClusteringFeatureAtAlter = "DELTA_ALTER_TABLE_SET_CLUSTERING_TABLE_FEATURE_NOT_ALLOWED",
    ClusteringFeatureAtCreate = "DELTA_CREATE_TABLE_SET_CLUSTERING_TABLE_FEATURE_NOT_ALLOWED",
    ClusteringReplaced = "DELTA_CLUSTERING_REPLACE_TABLE_WITH_PARTITIONED_TABLE",
    ClusteringStatistics = "DELTA_CLUSTERING_COLUMN_MISSING_STATS",
    ClusteringType = "DELTA_CLUSTERING_COLUMNS_DATATYPE_NOT_SUPPORTED",
    ClusteringWithPartitions = "DELTA_CLUSTER_BY_WITH_PARTITIONED_BY",
    ClusteringWithZOrder = "DELTA_CLUSTERING_WITH_ZORDER_BY",
    ColumnNotFound = "DELTA_COLUMN_NOT_FOUND_IN_SCHEMA",
    ConcurrentAppend = "DELTA_CONCURRENT_APPEND.WITHOUT_HINT",
    ConcurrentAppendInPartition = "DELTA_CONCURRENT_APPEND.WITH_PARTITION_HINT",
    ConcurrentDeleteDelete = "DELTA_CONCURRENT_DELETE_DELETE.WITHOUT_HINT",
    ConcurrentDeleteRead = "DELTA_CONCURRENT_DELETE_READ.WITHOUT_HINT",
    ConcurrentDeleteReadInPartition = "DELTA_CONCURRENT_DELETE_READ.WITH_PARTITION_HINT",
    ConcurrentTransaction = "DELTA_CONCURRENT_TRANSACTION",
    ConcurrentWrite = "DELTA_CONCURRENT_WRITE",
    DeletionVectorChecksum = "DELTA_DELETION_VECTOR_CHECKSUM_MISMATCH",
    DropAbsentFeature = "DELTA_FEATURE_DROP_FEATURE_NOT_PRESENT",
    DropClusteringColumn = "DELTA_UNSUPPORTED_DROP_CLUSTERING_COLUMN",
    DropLastingFeature = "DELTA_FEATURE_DROP_NONREMOVABLE_FEATURE",
    DropMustWait = "DELTA_FEATURE_DROP_WAIT_FOR_RETENTION_PERIOD",
    DropNeededFeature = "DELTA_FEATURE_DROP_DEPENDENT_FEATURE",
    DropNeedsTruncation = "DELTA_FEATURE_CAN_ONLY_DROP_CHECKPOINT_PROTECTION_WITH_HISTORY_TRUNCATION",
    DropPartitionColumn = "DELTA_UNSUPPORTED_DROP_PARTITION_COLUMN",
    DropProperty = "DELTA_FEATURE_DROP_FEATURE_IS_DELTA_PROPERTY",
    DropProtectionMustWait = "DELTA_FEATURE_DROP_CHECKPOINT_PROTECTION_WAIT_FOR_RETENTION_PERIOD",
    DropRefusesTruncation = "DELTA_FEATURE_DROP_HISTORY_TRUNCATION_NOT_ALLOWED",
    DropUnknownFeature = "DELTA_FEATURE_DROP_UNSUPPORTED_CLIENT_FEATURE",
    DropUsedConstraints = "DELTA_CANNOT_DROP_CHECK_CONSTRAINT_FEATURE",
    DropUsedInHistory = "DELTA_FEATURE_DROP_HISTORICAL_VERSIONS_EXIST",
    DuplicateClusteringColumns = "DELTA_DUPLICATE_COLUMNS_FOUND.CLUSTER_BY",
    DuplicateColumns = "DELTA_DUPLICATE_COLUMNS_FOUND.DATA",
    DuplicatePartitionColumns = "DELTA_DUPLICATE_COLUMNS_FOUND.PARTITION_COLUMNS",
    EmptyInterval = "DELTA_INVALID_CALENDAR_INTERVAL_EMPTY",
    EmptySchema = "DELTA_EMPTY_DATA",
    FeatureStatus = "DELTA_UNSUPPORTED_FEATURE_STATUS",
    InvalidColumnName = "DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES",
    InvalidInterval = "DELTA_INVALID_INTERVAL",
    InvalidIsolationLevel = "DELTA_INVALID_ISOLATION_LEVEL",
    InvalidNameWithoutMapping = "DELTA_INVALID_COLUMN_NAMES_WHEN_REMOVING_COLUMN_MAPPING",
    InvalidPartitionName = "DELTA_INVALID_PARTITION_COLUMN_NAME",
    InvalidPartitionType = "DELTA_INVALID_PARTITION_COLUMN_TYPE",
    InvalidProperty = "DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED",
    InvalidProtocolVersion = "DELTA_INVALID_PROTOCOL_VERSION",
    LogFileNotFound = "DELTA_LOG_FILE_NOT_FOUND_FOR_STREAMING_SOURCE",
    ManifestsBesideVectors =
        "DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED.PERSISTENT_DELETION_VECTORS_WITH_INCREMENTAL_MANIFEST_GENERATION",
    ManifestWithMapping = "DELTA_UNSUPPORTED_MANIFEST_GENERATION_WITH_COLUMN_MAPPING",
    ManifestWithVectors = "DELTA_UNSUPPORTED_GENERATE_WITH_DELETION_VECTORS",
    ManualFeature = "DELTA_FEATURES_REQUIRE_MANUAL_ENABLEMENT",
    MappingModeChange = "DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE",
    MetadataChanged = "DELTA_METADATA_CHANGED",
    MissingChangeData = "DELTA_MISSING_CHANGE_DATA",
    MissingVersions = "DELTA_MISSING_FILES_UNEXPECTED_VERSION",
    MultipleMatches = "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE",
    NestedNotNull = "DELTA_NESTED_NOT_NULL_CONSTRAINT",
    NestedVoid = "DELTA_COMPLEX_TYPE_COLUMN_CONTAINS_NULL_TYPE",
    NoFields = "DELTA_CANNOT_WRITE_EMPTY_SCHEMA.STRUCT_NO_FIELDS",
    NotNullViolated = "DELTA_NOT_NULL_CONSTRAINT_VIOLATED",
    OptimizeFull = "DELTA_OPTIMIZE_FULL_NOT_SUPPORTED",
    PartitionColumnNotFound = "DELTA_PARTITION_COLUMN_NOT_FOUND",
    PartitionCount = "DELTA_UNEXPECTED_NUM_PARTITION_COLUMNS_FROM_FILE_NAME",
    PartitionName = "DELTA_UNEXPECTED_PARTITION_COLUMN_FROM_FILE_NAME",
    PartitionValue = "DELTA_FAILED_CAST_PARTITION_VALUE",
    PropertyOfTheLog = "DELTA_CANNOT_MODIFY_TABLE_PROPERTY",
    ProtocolChanged = "DELTA_PROTOCOL_CHANGED",
    RearrangeRedefines = "DELTA_DATA_CHANGE_FALSE",
    ReplaceColumns = "DELTA_UNSUPPORTED_ALTER_TABLE_REPLACE_COL_OP",
    ReservedFeedColumn = "DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS",
    RestoreMissingFiles = "DELTA_RESTORE_MISSING_DATA_FILES",
    RowTrackingSuspended = "DELTA_ROW_TRACKING_ILLEGAL_PROPERTY_COMBINATION",
    StateRecovery = "DELTA_STATE_RECOVER_ERROR",
    StatisticsColumn = "DELTA_COLUMN_DATA_SKIPPING_NOT_SUPPORTED_PARTITIONED_COLUMN",
    StatisticsTwice = "DELTA_DUPLICATE_DATA_SKIPPING_COLUMNS",
    StatisticsType = "DELTA_COLUMN_DATA_SKIPPING_NOT_SUPPORTED_TYPE",
    StreamMetChange = "DELTA_SOURCE_TABLE_IGNORE_CHANGES",
    StreamMetDelete = "DELTA_SOURCE_IGNORE_DELETE",
    StreamNeedsSchemaLog = "DELTA_STREAMING_INCOMPATIBLE_SCHEMA_CHANGE_USE_SCHEMA_LOG",
    StreamSchemaChanged = "DELTA_SCHEMA_CHANGED_WITH_VERSION",
    TableNotFound = "DELTA_TABLE_NOT_FOUND",
    TimeTravelBeyondRetention = "DELTA_UNSUPPORTED_TIME_TRAVEL_BEYOND_DELETED_FILE_RETENTION_DURATION",
    TimestampAfterLatest = "DELTA_TIMESTAMP_GREATER_THAN_COMMIT",
    TimestampBeforeEarliest = "DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION",
    TruncatedLog = "DELTA_TRUNCATED_TRANSACTION_LOG",
    UnknownFeature = "DELTA_UNSUPPORTED_FEATURES_IN_CONFIG",
    UnknownProperty = "DELTA_UNKNOWN_CONFIGURATION",
    UnsupportedReadFeatures = "DELTA_UNSUPPORTED_FEATURES_FOR_READ",
    UnsupportedType = "DELTA_UNSUPPORTED_DATA_TYPES",
    UnsupportedTypeChange = "DELTA_UNSUPPORTED_TYPE_CHANGE_IN_SCHEMA",
    UnsupportedWriteFeatures = "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE",
    VacuumLite = "DELTA_CANNOT_VACUUM_LITE",
    VacuumNegative = "DELTA_VACUUM_RETENTION_PERIOD_NEGATIVE",
    VacuumTooShort = "DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT",
    VersionNotFound = "DELTA_VERSION_NOT_FOUND",
    VersionsNotContiguous = "DELTA_VERSIONS_NOT_CONTIGUOUS",
    ZOrderColumnMissing = "DELTA_ZORDERING_COLUMN_DOES_NOT_EXIST",
    ZOrderOnPartition = "DELTA_ZORDERING_ON_PARTITION_COLUMN",
    ZOrderWithoutStatistics = "DELTA_ZORDERING_ON_COLUMN_WITHOUT_STATS",
}

impl Condition {
    pub fn error(self, message: impl Display) -> Error {
        Error { condition: self, message: message.to_string(), path: None }
    }
}

#[derive(Clone, Debug)]
pub struct Error {
    pub condition: Condition,
    pub message: String,
    /// The file that the failure is about.
    pub path: Option<String>,
}

impl Error {
    /// Names the file, unless a more specific one is named already.
    pub fn in_file(mut self, path: &str) -> Self {
        self.path.get_or_insert_with(|| path.to_owned());
        self
    }
}

pub fn corrupt(problem: impl Display) -> Error {
    Condition::Corrupt.error(problem)
}

pub fn internal(problem: impl Display) -> Error {
    Condition::Internal.error(problem)
}

pub fn unsupported(feature: impl Display) -> Error {
    Condition::Unsupported.error(format!("Ferrolake does not support {feature}."))
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.path {
            Some(path) => write!(out, "{path}: {}", self.message),
            None => out.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        internal(error)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.downcast::<Error>() {
            Ok(ours) => ours,
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                Condition::FileNotFound.error(error)
            }
            Err(error) => Condition::Storage.error(error),
        }
    }
}
