//! Every error condition of the product, also those that only the shim raises.
//!
//! Programs catch delta-spark's exception classes and compare its condition names, so neither may change.
//! The shim's constants and `docs/errors.md` are generated from this table, comments included.

macro_rules! conditions {
    ($(#[doc = $class:literal] $kind:ident {
        $($(#[doc = $meaning:literal])+ $variant:ident = $name:literal,)*
    })*) => {
        /// The class of exception by which programs know a condition.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ErrorKind { $(#[doc = $class] $kind,)* }

        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Condition { $($($(#[doc = $meaning])+ $variant,)*)* }

        impl ErrorKind {
            /// Each with its description.
            pub const ALL: &[(Self, &str)] = &[$((Self::$kind, $class),)*];
        }

        impl Condition {
            /// Each with its meaning.
            pub const ALL: &[(Self, &str)] = &[$($((Self::$variant, concat!($($meaning),+)),)*)*];

            pub fn name(self) -> &'static str {
                match self { $($(Self::$variant => $name,)*)* }
            }

            pub fn kind(self) -> ErrorKind {
                match self { $($(Self::$variant)|* => ErrorKind::$kind,)* }
            }
        }
    };
}

conditions! {
    /// `AnalysisException`: the statement does not fit the table.
    Analysis {
        /// A constraint was set as a property. Use ADD CONSTRAINT.
        ConstraintAsProperty = "DELTA_ADD_CONSTRAINTS",
        /// A generated column uses an aggregate.
        GeneratedByAggregate = "DELTA_AGGREGATE_IN_GENERATED_COLUMN",
        /// A condition or a value uses an aggregate, a window or a generator.
        NotPerRow = "DELTA_AGGREGATION_NOT_SUPPORTED",
        /// A partitioned table cannot be clustered.
        ClusteringOfPartitioned = "DELTA_ALTER_TABLE_CLUSTER_BY_ON_PARTITIONED_TABLE_NOT_ALLOWED",
        /// ALTER TABLE sets the feature `clustering` as a property. Use CLUSTER BY.
        ClusteringFeatureAtAlter = "DELTA_ALTER_TABLE_SET_CLUSTERING_TABLE_FEATURE_NOT_ALLOWED",
        /// The table's name is a path, and LOCATION gives another.
        AmbiguousPaths = "DELTA_AMBIGUOUS_PATHS_IN_CREATE_TABLE",
        /// The table still has CHECK constraints.
        DropUsedConstraints = "DELTA_CANNOT_DROP_CHECK_CONSTRAINT_FEATURE",
        /// The table to replace does not exist.
        ReplaceMissingTable = "DELTA_CANNOT_REPLACE_MISSING_TABLE",
        /// The table has no such version to restore.
        RestoreVersion = "DELTA_CANNOT_RESTORE_TABLE_VERSION",
        /// The time to restore is before the earliest version that is left.
        RestoreTooEarly = "DELTA_CANNOT_RESTORE_TIMESTAMP_EARLIER",
        /// The time to restore is after the latest commit.
        RestoreTooLate = "DELTA_CANNOT_RESTORE_TIMESTAMP_GREATER",
        /// A table that is named by its path cannot get another location.
        LocationOfPath = "DELTA_CANNOT_SET_LOCATION_ON_PATH_IDENTIFIER",
        /// Every column would be a partition column.
        AllColumnsPartition = "DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION",
        /// Every field of a struct is VOID.
        AllVoidFields = "DELTA_CANNOT_WRITE_EMPTY_SCHEMA.STRUCT_ALL_VOID_FIELDS",
        /// A struct has no field.
        NoFields = "DELTA_CANNOT_WRITE_EMPTY_SCHEMA.STRUCT_NO_FIELDS",
        /// Every column outside the partitioning is VOID.
        AllVoidColumns = "DELTA_CANNOT_WRITE_EMPTY_SCHEMA.TABLE_ALL_VOID_COLUMNS",
        /// Only a Delta table or a Parquet table can be cloned.
        CloneSource = "DELTA_CLONE_UNSUPPORTED_SOURCE",
        /// The type of a clustering column has no order.
        ClusteringType = "DELTA_CLUSTERING_COLUMNS_DATATYPE_NOT_SUPPORTED",
        /// The table keeps no statistics for a clustering column.
        ClusteringStatistics = "DELTA_CLUSTERING_COLUMN_MISSING_STATS",
        /// A partitioned table would replace a clustered one.
        ClusteringReplaced = "DELTA_CLUSTERING_REPLACE_TABLE_WITH_PARTITIONED_TABLE",
        /// ZORDER BY was asked of a clustered table. Run a plain OPTIMIZE.
        ClusteringWithZOrder = "DELTA_CLUSTERING_WITH_ZORDER_BY",
        /// CLUSTER BY names too many columns.
        ClusteringColumnCount = "DELTA_CLUSTER_BY_INVALID_NUM_COLUMNS",
        /// A table would be both clustered and partitioned.
        ClusteringWithPartitions = "DELTA_CLUSTER_BY_WITH_PARTITIONED_BY",
        /// A column builder was given no type.
        ColumnWithoutType = "DELTA_COLUMN_MISSING_DATA_TYPE",
        /// The table has no column of this name.
        ColumnNotFound = "DELTA_COLUMN_NOT_FOUND_IN_SCHEMA",
        /// An INSERT gives a struct for a field that is none.
        StructTypeMismatch = "DELTA_COLUMN_STRUCT_TYPE_MISMATCH",
        /// An array or a map holds VOID. Cast it to a type.
        NestedVoid = "DELTA_COMPLEX_TYPE_COLUMN_CONTAINS_NULL_TYPE",
        /// The session lacks Delta's SQL extension or catalog.
        NoExtension = "DELTA_CONFIGURE_SPARK_SESSION_WITH_EXTENSION_AND_CATALOG",
        /// A column or a field is set more than once.
        SetTwice = "DELTA_CONFLICT_SET_COLUMN",
        /// The table has a constraint of this name.
        ConstraintExists = "DELTA_CONSTRAINT_ALREADY_EXISTS",
        /// Schema evolution would change the type of a column that a constraint reads.
        ConstraintInputEvolves = "DELTA_CONSTRAINT_DATA_TYPE_MISMATCH",
        /// A constraint reads the column to change. Drop the constraint first.
        ConstraintInputChanges = "DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE",
        /// The table has no constraint of this name.
        ConstraintNotFound = "DELTA_CONSTRAINT_DOES_NOT_EXIST",
        /// Only a Parquet table can be converted.
        ConvertNotParquet = "DELTA_CONVERT_NON_PARQUET_TABLE",
        /// The location holds no Delta table, and the statement gives no columns.
        CreateWithoutLog = "DELTA_CREATE_EXTERNAL_TABLE_WITHOUT_TXN_LOG",
        /// A table builder has neither a name nor a location.
        CreateWithoutName = "DELTA_CREATE_TABLE_MISSING_TABLE_NAME_OR_LOCATION",
        /// The table at the location has other columns than the statement gives.
        CreateOtherSchema = "DELTA_CREATE_TABLE_SCHEME_MISMATCH",
        /// CREATE TABLE sets the feature `clustering` as a property. Use CLUSTER BY.
        ClusteringFeatureAtCreate = "DELTA_CREATE_TABLE_SET_CLUSTERING_TABLE_FEATURE_NOT_ALLOWED",
        /// The table at the location is clustered by other columns.
        CreateOtherClustering = "DELTA_CREATE_TABLE_WITH_DIFFERENT_CLUSTERING",
        /// The table at the location is partitioned by other columns.
        CreateOtherPartitioning = "DELTA_CREATE_TABLE_WITH_DIFFERENT_PARTITIONING",
        /// The table at the location has other properties.
        CreateOtherProperties = "DELTA_CREATE_TABLE_WITH_DIFFERENT_PROPERTY",
        /// The folder of a new table has files in it.
        CreateNotEmpty = "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION",
        /// A write with `dataChange=false` would change the table's definition.
        RearrangeRedefines = "DELTA_DATA_CHANGE_FALSE",
        /// `replaceOn` and `replaceUsing` do not apply to a new table.
        MatchingInCreate = "DELTA_DFV2_CREATE_REPLACE_INCOMPATIBLE_REPLACE_ON_OR_USING",
        /// The last column of a table, or field of a struct, cannot be dropped.
        DropLastField = "DELTA_DROP_COLUMN_ON_SINGLE_FIELD_SCHEMA",
        /// Two fields of a new struct have one name.
        DuplicateAddedColumns = "DELTA_DUPLICATE_COLUMNS_FOUND.ADDING_COLUMNS",
        /// CLUSTER BY names a column twice.
        DuplicateClusteringColumns = "DELTA_DUPLICATE_COLUMNS_FOUND.CLUSTER_BY",
        /// Two columns or fields have one name, if letter case is ignored.
        DuplicateColumns = "DELTA_DUPLICATE_COLUMNS_FOUND.DATA",
        /// A partition column is named twice.
        DuplicatePartitionColumns = "DELTA_DUPLICATE_COLUMNS_FOUND.PARTITION_COLUMNS",
        /// The INSERT of a MERGE names a column twice.
        DuplicateInsertColumns = "DELTA_DUPLICATE_COLUMNS_ON_INSERT",
        /// The table or the data has no column.
        EmptySchema = "DELTA_EMPTY_DATA",
        /// `replaceWhere` is not a SQL condition.
        UnparsedPredicate = "DELTA_FAILED_RECOGNIZE_PREDICATE",
        /// A column has one type in the table and another in the data. Cast it.
        FieldsDoNotMerge = "DELTA_FAILED_TO_MERGE_FIELDS",
        /// Schema evolution would change the type of a column that another is generated from.
        GeneratedInputEvolves = "DELTA_GENERATED_COLUMNS_DATA_TYPE_MISMATCH",
        /// Another column is generated from the column to change.
        GeneratedInputChanges = "DELTA_GENERATED_COLUMNS_DEPENDENT_COLUMN_CHANGE",
        /// A generated column and its expression have different types.
        GeneratedType = "DELTA_GENERATED_COLUMNS_EXPR_TYPE_MISMATCH",
        /// An identity column cannot get another type.
        IdentityAltered = "DELTA_IDENTITY_COLUMNS_ALTER_COLUMN_NOT_SUPPORTED",
        /// SYNC IDENTITY names a column that is no identity.
        NotIdentity = "DELTA_IDENTITY_COLUMNS_ALTER_NON_IDENTITY_COLUMN",
        /// A value is given for a column that is GENERATED ALWAYS AS IDENTITY.
        IdentityInserted = "DELTA_IDENTITY_COLUMNS_EXPLICIT_INSERT_NOT_SUPPORTED",
        /// An identity column has the step 0.
        IdentityStep = "DELTA_IDENTITY_COLUMNS_ILLEGAL_STEP",
        /// An identity column cannot partition a table.
        IdentityPartitions = "DELTA_IDENTITY_COLUMNS_PARTITION_NOT_SUPPORTED",
        /// REPLACE COLUMNS does not apply to a table with an identity column.
        IdentityReplaced = "DELTA_IDENTITY_COLUMNS_REPLACE_COLUMN_NOT_SUPPORTED",
        /// An identity column cannot be updated.
        IdentityUpdated = "DELTA_IDENTITY_COLUMNS_UPDATE_NOT_SUPPORTED",
        /// A column cannot be both an identity and generated.
        IdentityGenerated = "DELTA_IDENTITY_COLUMNS_WITH_GENERATED_EXPRESSION",
        /// An INSERT gives fewer columns or fields than the table has.
        TooFewColumns = "DELTA_INSERT_COLUMN_ARITY_MISMATCH",
        /// A column in `replaceOn` could be the table's or the data's. Use aliases.
        ReplaceOnAmbiguous = "DELTA_INSERT_REPLACE_ON_AMBIGUOUS_COLUMNS_IN_CONDITION",
        /// `replaceOn` names a column that neither side has.
        ReplaceOnUnresolved = "DELTA_INSERT_REPLACE_ON_UNRESOLVED_COLUMNS_IN_CONDITION",
        /// A column's name has a character that needs column mapping.
        InvalidColumnName = "DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES",
        /// Column mapping cannot be removed while a column's name needs it.
        InvalidNameWithoutMapping = "DELTA_INVALID_COLUMN_NAMES_WHEN_REMOVING_COLUMN_MAPPING",
        /// The constraint's name is reserved.
        ConstraintName = "DELTA_INVALID_CONSTRAINT_NAME",
        /// A column is generated from one that is missing or is generated itself.
        GeneratedInputs = "DELTA_INVALID_GENERATED_COLUMN_REFERENCES",
        /// The inventory of a VACUUM lacks one of its four columns.
        InventorySchema = "DELTA_INVALID_INVENTORY_SCHEMA",
        /// A partition column's name has a character that needs column mapping.
        InvalidPartitionName = "DELTA_INVALID_PARTITION_COLUMN_NAME",
        /// A column of this type cannot partition a table.
        InvalidPartitionType = "DELTA_INVALID_PARTITION_COLUMN_TYPE",
        /// The target of a MERGE has no columns yet. Use WITH SCHEMA EVOLUTION.
        MergeIntoNoColumns = "DELTA_MERGE_INTO_EMPTY_SCHEMA_TARGET",
        /// A MERGE has no WHEN clause.
        MergeWithoutClause = "DELTA_MERGE_MISSING_WHEN",
        /// A clause of a MERGE names a column that it cannot see.
        MergeUnresolved = "DELTA_MERGE_UNRESOLVED_EXPRESSION",
        /// The data has other columns or partitioning than the table. See `mergeSchema` and
        /// `overwriteSchema`.
        MetadataMismatch = "DELTA_METADATA_MISMATCH",
        /// The change data feed was not on at one of the versions asked for.
        MissingChangeData = "DELTA_MISSING_CHANGE_DATA",
        /// No Delta table has this name or path.
        MissingTable = "DELTA_MISSING_DELTA_TABLE",
        /// One end of the change data feed is given both as a version and as a time.
        FeedTwoBoundaries = "DELTA_MULTIPLE_CDC_BOUNDARY",
        /// NOT NULL cannot be enforced inside an array or a map.
        NestedNotNull = "DELTA_NESTED_NOT_NULL_CONSTRAINT",
        /// Rows of the table break the constraint to add.
        NewConstraintViolated = "DELTA_NEW_CHECK_CONSTRAINT_VIOLATION",
        /// A CHECK constraint is not a condition.
        ConstraintNotBoolean = "DELTA_NON_BOOLEAN_CHECK_CONSTRAINT",
        /// A generated column's expression is not deterministic.
        GeneratedAtRandom = "DELTA_NON_DETERMINISTIC_EXPRESSION_IN_GENERATED_COLUMN",
        /// A condition of a MERGE is not deterministic.
        MergeNotDeterministic = "DELTA_NON_DETERMINISTIC_FUNCTION_NOT_SUPPORTED",
        /// Only the last WHEN MATCHED may lack a condition.
        MatchedWithoutCondition = "DELTA_NON_LAST_MATCHED_CLAUSE_OMIT_CONDITION",
        /// Only the last WHEN NOT MATCHED BY SOURCE may lack a condition.
        BySourceWithoutCondition = "DELTA_NON_LAST_NOT_MATCHED_BY_SOURCE_CLAUSE_OMIT_CONDITION",
        /// Only the last WHEN NOT MATCHED may lack a condition.
        NotMatchedWithoutCondition = "DELTA_NON_LAST_NOT_MATCHED_CLAUSE_OMIT_CONDITION",
        /// The data has only partition columns.
        OnlyPartitionData = "DELTA_NON_PARTITION_COLUMN_ABSENT",
        /// This condition may name only partition columns.
        NotPartitionColumn = "DELTA_NON_PARTITION_COLUMN_REFERENCE",
        /// The table to replace or reorganize has another format.
        NotDeltaTable = "DELTA_NOT_A_DELTA_TABLE",
        /// A batch read of the change data feed needs `startingVersion` or `startingTimestamp`.
        FeedWithoutStart = "DELTA_NO_START_FOR_CDC_READ",
        /// A stream writes a VOID column. Cast it to a type.
        VoidInStream = "DELTA_NULL_SCHEMA_IN_STREAMING_WRITE",
        /// The statement needs a Delta table, and this one has another format.
        OtherFormat = "DELTA_ONLY_OPERATION",
        /// The statement does not apply to a Delta table, or to an earlier version of one.
        NotAllowed = "DELTA_OPERATION_NOT_ALLOWED",
        /// A Delta table cannot have buckets, or be converted from a view.
        NotAllowedHere = "DELTA_OPERATION_NOT_ALLOWED_DETAIL",
        /// The schema or the data lacks a partition column.
        PartitionColumnNotFound = "DELTA_PARTITION_COLUMN_NOT_FOUND",
        /// A table exists at the path. Use the mode `append` or `overwrite`.
        PathExists = "DELTA_PATH_EXISTS",
        /// `readStream` was given another schema than the table's.
        StreamGivenSchema = "DELTA_READ_SOURCE_SCHEMA_CONFLICT",
        /// A new row does not meet `replaceWhere`.
        ReplaceWhereMismatch = "DELTA_REPLACE_WHERE_MISMATCH",
        /// With `dataChange=false`, `replaceWhere` may name only partition columns.
        ReplaceWhereRearranges = "DELTA_REPLACE_WHERE_WITH_FILTER_DATA_CHANGE_UNSET",
        /// The schema changed after this DataFrame or DeltaTable was made. Make it again.
        SchemaChangedSinceAnalysis = "DELTA_SCHEMA_CHANGE_SINCE_ANALYSIS",
        /// REPLACE TABLE gives neither columns nor a query.
        ReplaceWithoutColumns = "DELTA_SCHEMA_NOT_PROVIDED",
        /// The source of a stream has no table with columns yet.
        StreamWithoutColumns = "DELTA_SCHEMA_NOT_SET",
        /// The table at the new location has another schema or partitioning.
        LocationOtherSchema = "DELTA_SET_LOCATION_SCHEMA_MISMATCH",
        /// SHOW PARTITIONS names a column that is no partition column.
        ShowOtherColumn = "DELTA_SHOW_PARTITION_IN_NON_PARTITIONED_COLUMN",
        /// SHOW PARTITIONS needs a partitioned table.
        ShowUnpartitioned = "DELTA_SHOW_PARTITION_IN_NON_PARTITIONED_TABLE",
        /// `schemaTrackingLocation` lies outside the stream's checkpoint.
        SchemaLogElsewhere = "DELTA_STREAMING_SCHEMA_LOCATION_NOT_UNDER_CHECKPOINT",
        /// A table has the clone's name already.
        TableExists = "DELTA_TABLE_ALREADY_EXISTS",
        /// `table_changes` takes a table, a start, and optionally an end.
        FeedArguments = "DELTA_TABLE_CHANGES_ARGUMENTS",
        /// The table of this name is at another location than the statement gives.
        LocationMismatch = "DELTA_TABLE_LOCATION_MISMATCH",
        /// The folder has no transaction log.
        TableNotFound = "DELTA_TABLE_NOT_FOUND",
        /// The statement needs a Delta table, and finds none at this name or path.
        NeedsDeltaTable = "DELTA_TABLE_ONLY_OPERATION",
        /// The time is before the earliest version that is left.
        TimestampBeforeEarliest = "DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION",
        /// The time is after the latest commit.
        TimestampAfterLatest = "DELTA_TIMESTAMP_GREATER_THAN_COMMIT",
        /// The text is not a timestamp.
        InvalidTimestamp = "DELTA_TIMESTAMP_INVALID",
        /// TRUNCATE cannot name a partition. Use DELETE.
        TruncatePartition = "DELTA_TRUNCATE_TABLE_PARTITION_NOT_SUPPORTED",
        /// A generated column uses a user-defined function.
        GeneratedByUdf = "DELTA_UDF_IN_GENERATED_COLUMN",
        /// A file to convert lies under more or fewer partition folders than were declared.
        PartitionCount = "DELTA_UNEXPECTED_NUM_PARTITION_COLUMNS_FROM_FILE_NAME",
        /// A view that leaves out rows cannot be changed.
        FilteredView = "DELTA_UNEXPECTED_PARTIAL_SCAN",
        /// A file to convert lies under the folder of another partition column than was declared.
        PartitionName = "DELTA_UNEXPECTED_PARTITION_COLUMN_FROM_FILE_NAME",
        /// CONVERT TO DELTA gives other partition columns than the catalog has.
        ConvertOtherPartitioning = "DELTA_UNEXPECTED_PARTITION_SCHEMA_FROM_USER",
        /// No `delta.` property has this name.
        UnknownProperty = "DELTA_UNKNOWN_CONFIGURATION",
        /// The table's files could not be read after this change to a column.
        ChangeColumn = "DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP",
        /// The table's files could not be read after this REPLACE COLUMNS.
        ReplaceColumns = "DELTA_UNSUPPORTED_ALTER_TABLE_REPLACE_COL_OP",
        /// The element of an array, and the key or value of a map, take no comment.
        CommentInCollection = "DELTA_UNSUPPORTED_COMMENT_MAP_ARRAY",
        /// A Delta table cannot hold this type.
        UnsupportedType = "DELTA_UNSUPPORTED_DATA_TYPES",
        /// A clustering column cannot be dropped. Change CLUSTER BY first.
        DropClusteringColumn = "DELTA_UNSUPPORTED_DROP_CLUSTERING_COLUMN",
        /// DROP COLUMN needs column mapping.
        DropNeedsMapping = "DELTA_UNSUPPORTED_DROP_COLUMN",
        /// The element of an array, and the key or value of a map, cannot be dropped.
        DropInCollection = "DELTA_UNSUPPORTED_DROP_NESTED_COLUMN_FROM_NON_STRUCT_TYPE",
        /// A partition column cannot be dropped.
        DropPartitionColumn = "DELTA_UNSUPPORTED_DROP_PARTITION_COLUMN",
        /// `table_changes` takes a string, and then versions or timestamps.
        FeedArgumentType = "DELTA_UNSUPPORTED_EXPRESSION",
        /// A CHECK constraint has a subquery or a variable.
        ConstraintBeyondRow = "DELTA_UNSUPPORTED_EXPRESSION_CHECK_CONSTRAINT",
        /// A generated column depends on more than its row.
        GeneratedBeyondRow = "DELTA_UNSUPPORTED_EXPRESSION_GENERATED_COLUMN",
        /// The INSERT of a MERGE names a nested field.
        InsertNestedField = "DELTA_UNSUPPORTED_NESTED_FIELD_IN_OPERATION",
        /// Only columns and fields of structs can be set.
        SetInCollection = "DELTA_UNSUPPORTED_NESTED_FIELD_IN_UPDATE",
        /// A Delta table takes the output modes `append` and `complete`.
        OutputMode = "DELTA_UNSUPPORTED_OUTPUT_MODE",
        /// RENAME COLUMN needs column mapping.
        RenameNeedsMapping = "DELTA_UNSUPPORTED_RENAME_COLUMN",
        /// The statement's target is neither a Delta table nor a plain temporary view of one.
        NotChangeable = "DELTA_UNSUPPORTED_SOURCE",
        /// The statement's condition takes no subquery.
        Subquery = "DELTA_UNSUPPORTED_SUBQUERY",
        /// The condition of OPTIMIZE takes no subquery.
        SubqueryInOptimize = "DELTA_UNSUPPORTED_SUBQUERY_IN_PARTITION_PREDICATES",
        /// The version is older than `delta.deletedFileRetentionDuration`.
        TimeTravelBeyondRetention = "DELTA_UNSUPPORTED_TIME_TRAVEL_BEYOND_DELETED_FILE_RETENTION_DURATION",
        /// Time travel is given in more than one way.
        TimeTravelTwice = "DELTA_UNSUPPORTED_TIME_TRAVEL_MULTIPLE_FORMATS",
        /// A stream and the change data feed take a start in place of time travel.
        TimeTravelNotHere = "DELTA_UNSUPPORTED_TIME_TRAVEL_VIEWS",
        /// A struct that is assigned has other fields than its column.
        StructShape = "DELTA_UPDATE_SCHEMA_MISMATCH_EXPRESSION",
        /// The table has no such version, or no longer has it.
        VersionNotFound = "DELTA_VERSION_NOT_FOUND",
        /// ZORDER BY names a column without statistics.
        ZOrderWithoutStatistics = "DELTA_ZORDERING_ON_COLUMN_WITHOUT_STATS",
        /// A map has a null key.
        NullMapKey = "NULL_MAP_KEY",
        /// The table or the data lacks a column of `replaceUsing`.
        ReplaceUsingUnresolved = "UNRESOLVED_INSERT_REPLACE_USING_COLUMN",
        /// A new column cannot have a default. Add it, and then SET DEFAULT.
        DefaultOfAddedColumn = "WRONG_COLUMN_DEFAULTS_FOR_DELTA_ALTER_TABLE_ADD_COLUMN_NOT_SUPPORTED",
        /// A column has a default, but the table lacks the feature `allowColumnDefaults`.
        DefaultsNotEnabled = "WRONG_COLUMN_DEFAULTS_FOR_DELTA_FEATURE_NOT_ENABLED",
    }

    /// `IllegalArgumentException`: an option or an argument is wrong.
    IllegalArgument {
        /// The start or the end of `table_changes` is NULL.
        FeedNullBoundary = "DELTA_CDC_READ_NULL_RANGE_BOUNDARY",
        /// The change data feed would start after the latest version.
        FeedStartAfterLatest = "DELTA_CDC_START_VERSION_AFTER_LATEST",
        /// The clone's name is a path, and LOCATION gives another.
        CloneAmbiguousTarget = "DELTA_CLONE_AMBIGUOUS_TARGET",
        /// `delta.dataSkippingStatsColumns` names a partition column.
        StatisticsColumn = "DELTA_COLUMN_DATA_SKIPPING_NOT_SUPPORTED_PARTITIONED_COLUMN",
        /// `delta.dataSkippingStatsColumns` names a column whose type has no bounds.
        StatisticsType = "DELTA_COLUMN_DATA_SKIPPING_NOT_SUPPORTED_TYPE",
        /// `delta.dataSkippingStatsColumns` names a column twice.
        StatisticsTwice = "DELTA_DUPLICATE_DATA_SKIPPING_COLUMNS",
        /// The session has dynamic partition overwrite switched off.
        DynamicOverwriteOff = "DELTA_DYNAMIC_PARTITION_OVERWRITE_DISABLED",
        /// `replaceOn` or `replaceUsing` is combined with a dynamic overwrite.
        MatchingWithDynamic = "DELTA_DYNAMIC_PARTITION_OVERWRITE_INCOMPATIBLE_REPLACE_ON_OR_USING",
        /// An option has a value that it does not take.
        IllegalOption = "DELTA_ILLEGAL_OPTION",
        /// Two options of a write exclude each other.
        IncompatibleOptions = "DELTA_INCOMPATIBLE_DATAFRAME_OPTIONS",
        /// A property that takes an interval is empty.
        EmptyInterval = "DELTA_INVALID_CALENDAR_INTERVAL_EMPTY",
        /// The change data feed would end before its start.
        FeedRange = "DELTA_INVALID_CDC_RANGE",
        /// Only one of `txnAppId` and `txnVersion` is given.
        IdempotentOptions = "DELTA_INVALID_IDEMPOTENT_WRITES_OPTIONS",
        /// A property's value is not an interval such as `7 days`.
        InvalidInterval = "DELTA_INVALID_INTERVAL",
        /// `delta.isolationLevel` has an unknown value.
        InvalidIsolationLevel = "DELTA_INVALID_ISOLATION_LEVEL",
        /// A read or a write was given no path.
        MissingPath = "DELTA_MISSING_PATH",
        /// The only mode of GENERATE is `symlink_format_manifest`.
        GenerateMode = "DELTA_MODE_NOT_SUPPORTED",
        /// Both `versionAsOf` and `timestampAsOf` are given.
        VersionAndTime = "DELTA_ONEOF_IN_TIMETRAVEL",
        /// `replaceOn` or `replaceUsing` is combined with `replaceWhere`.
        MatchingWithReplaceWhere = "DELTA_OVERWRITE_BY_FILTER_INCOMPATIBLE_REPLACE_ON_OR_USING",
        /// `overwriteSchema` is combined with a dynamic overwrite.
        OverwriteSchemaWithDynamic = "DELTA_OVERWRITE_SCHEMA_WITH_DYNAMIC_PARTITION_OVERWRITE",
        /// `replaceWhere` is combined with a dynamic overwrite.
        ReplaceWhereWithDynamic = "DELTA_REPLACE_WHERE_WITH_DYNAMIC_PARTITION_OVERWRITE",
        /// Data files of the version to restore are gone.
        RestoreMissingFiles = "DELTA_RESTORE_MISSING_DATA_FILES",
        /// Both `startingVersion` and `startingTimestamp` are given.
        StreamTwoStarts = "DELTA_STARTING_VERSION_AND_TIMESTAMP_BOTH_SET",
        /// `forPath` takes only settings that begin with `fs.` or `dfs.`.
        NotHadoopSetting = "DELTA_TABLE_FOR_PATH_UNSUPPORTED_HADOOP_CONF",
        /// The text is not a version number.
        InvalidVersion = "DELTA_TIME_TRAVEL_INVALID_BEGIN_VALUE",
        /// ALTER TABLE names a field that it has just dropped.
        FieldNotFound = "FIELD_NOT_FOUND",
        /// A column is to stand after itself.
        PlaceNotFound = "_LEGACY_ERROR_TEMP_3228",
        /// An element, a key or a value is given a position.
        PlaceOutsideStruct = "_LEGACY_ERROR_TEMP_3229",
        /// Only shallow clones are supported.
        DeepClone = "DELTA_UNSUPPORTED_DEEP_CLONE",
        /// A read takes one path, the table's root.
        SeveralPaths = "DELTA_UNSUPPORTED_MULTIPLE_PATHS",
        /// The retention is below zero.
        VacuumNegative = "DELTA_VACUUM_RETENTION_PERIOD_NEGATIVE",
        /// The retention is shorter than the table's, which could break readers and writers.
        VacuumTooShort = "DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT",
        /// A table property has a value that it does not take.
        InvalidProperty = "DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED",
        /// A table would have both symlink manifests and deletion vectors.
        ManifestsBesideVectors =
            "DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED.PERSISTENT_DELETION_VECTORS_WITH_INCREMENTAL_MANIFEST_GENERATION",
        /// ZORDER BY names a column that the table lacks.
        ZOrderColumnMissing = "DELTA_ZORDERING_COLUMN_DOES_NOT_EXIST",
        /// ZORDER BY names a partition column.
        ZOrderOnPartition = "DELTA_ZORDERING_ON_PARTITION_COLUMN",
    }

    /// `UnsupportedOperationException`: the table does not allow this, or Ferrolake does not do it.
    UnsupportedOperation {
        /// The table has `delta.appendOnly`, and the statement would change or remove rows.
        AppendOnly = "DELTA_CANNOT_MODIFY_APPEND_ONLY",
        /// The table keeps this property itself.
        PropertyOfTheLog = "DELTA_CANNOT_MODIFY_TABLE_PROPERTY",
        /// The versions asked of the change data feed have schemas that do not fit each other.
        ChangeFeedSchema = "DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_DATA_SCHEMA",
        /// OPTIMIZE of a clustered table takes no WHERE.
        ClusteringWithWhere = "DELTA_CLUSTERING_WITH_PARTITION_PREDICATE",
        /// An identity column must be a BIGINT.
        IdentityType = "DELTA_IDENTITY_COLUMNS_UNSUPPORTED_DATA_TYPE",
        /// Two rows of a MERGE's source match one row of the table. Make the source's keys unique.
        MultipleMatches = "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE",
        /// OPTIMIZE FULL needs a table with clustering columns.
        OptimizeFull = "DELTA_OPTIMIZE_FULL_NOT_SUPPORTED",
        /// A commit deleted rows of a stream's source. See the option `ignoreDeletes`.
        StreamMetDelete = "DELTA_SOURCE_IGNORE_DELETE",
        /// A commit changed rows of a stream's source. See the option `skipChangeCommits`.
        StreamMetChange = "DELTA_SOURCE_TABLE_IGNORE_CHANGES",
        /// A column of a stream's source was renamed, dropped or widened. Set `schemaTrackingLocation`.
        StreamNeedsSchemaLog = "DELTA_STREAMING_INCOMPATIBLE_SCHEMA_CHANGE_USE_SCHEMA_LOG",
        /// The column mapping mode cannot change in this way.
        MappingModeChange = "DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE",
        /// Symlink manifests cannot describe files with deletion vectors. Purge those first.
        ManifestWithVectors = "DELTA_UNSUPPORTED_GENERATE_WITH_DELETION_VECTORS",
        /// Symlink manifests cannot describe a table with column mapping.
        ManifestWithMapping = "DELTA_UNSUPPORTED_MANIFEST_GENERATION_WITH_COLUMN_MAPPING",
        /// The message names something that Ferrolake does not do. Nothing was written.
        Unsupported = "FERROLAKE_UNSUPPORTED",
    }

    /// `InvariantViolationException`: a row breaks a rule of the table.
    InvariantViolation {
        /// A value is too long for its CHAR or VARCHAR column.
        TooLong = "DELTA_EXCEED_CHAR_VARCHAR_LIMIT",
        /// The data lacks a NOT NULL column.
        MissingRequiredColumn = "DELTA_MISSING_NOT_NULL_COLUMN_VALUE",
        /// A row has a null in a NOT NULL column.
        NotNullViolated = "DELTA_NOT_NULL_CONSTRAINT_VIOLATED",
        /// A row breaks a CHECK constraint, or has a wrong value in a generated column.
        ConstraintViolated = "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES",
    }

    /// `ArithmeticException`: a number does not fit.
    Arithmetic {
        /// A value of an UPDATE or a MERGE does not fit its column's type.
        CastOverflow = "DELTA_CAST_OVERFLOW_IN_TABLE_WRITE",
        /// The next value of an identity column would not fit a BIGINT.
        IdentityOverflow = "FERROLAKE_IDENTITY_OVERFLOW",
    }

    /// `DeltaTableFeatureException`: the table's protocol stands in the way.
    TableFeature {
        /// The change needs a table feature that you must switch on yourself.
        ManualFeature = "DELTA_FEATURES_REQUIRE_MANUAL_ENABLEMENT",
        /// `checkpointProtection` can be dropped only with TRUNCATE HISTORY.
        DropNeedsTruncation = "DELTA_FEATURE_CAN_ONLY_DROP_CHECKPOINT_PROTECTION_WITH_HISTORY_TRUNCATION",
        /// Protected versions are still within the retention.
        DropProtectionMustWait = "DELTA_FEATURE_DROP_CHECKPOINT_PROTECTION_WAIT_FOR_RETENTION_PERIOD",
        /// Another feature of the table needs this one.
        DropNeededFeature = "DELTA_FEATURE_DROP_DEPENDENT_FEATURE",
        /// DROP FEATURE was given the name of a property.
        DropProperty = "DELTA_FEATURE_DROP_FEATURE_IS_DELTA_PROPERTY",
        /// The table does not have the feature to drop.
        DropAbsentFeature = "DELTA_FEATURE_DROP_FEATURE_NOT_PRESENT",
        /// Versions within the retention still use the feature.
        DropUsedInHistory = "DELTA_FEATURE_DROP_HISTORICAL_VERSIONS_EXIST",
        /// This feature is dropped without TRUNCATE HISTORY.
        DropRefusesTruncation = "DELTA_FEATURE_DROP_HISTORY_TRUNCATION_NOT_ALLOWED",
        /// This feature cannot be dropped.
        DropLastingFeature = "DELTA_FEATURE_DROP_NONREMOVABLE_FEATURE",
        /// No known feature has this name.
        DropUnknownFeature = "DELTA_FEATURE_DROP_UNSUPPORTED_CLIENT_FEATURE",
        /// The feature is out of use. Drop it again once the retention has passed.
        DropMustWait = "DELTA_FEATURE_DROP_WAIT_FOR_RETENTION_PERIOD",
        /// The table needs a newer reader or writer.
        InvalidProtocolVersion = "DELTA_INVALID_PROTOCOL_VERSION",
        /// Reader version 3 needs writer version 7.
        ReaderNeedsWriter = "DELTA_READ_FEATURE_PROTOCOL_REQUIRES_WRITE",
        /// Reading the table needs a feature that Ferrolake lacks.
        UnsupportedReadFeatures = "DELTA_UNSUPPORTED_FEATURES_FOR_READ",
        /// Writing the table needs a feature that Ferrolake lacks.
        UnsupportedWriteFeatures = "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE",
        /// A `delta.feature` property names no known feature.
        UnknownFeature = "DELTA_UNSUPPORTED_FEATURES_IN_CONFIG",
        /// A `delta.feature` property can only be set to `supported`.
        FeatureStatus = "DELTA_UNSUPPORTED_FEATURE_STATUS",
    }

    /// `IllegalStateException`: the table, the store or a checkpoint is not as it must be.
    IllegalState {
        /// The log is too short for VACUUM LITE. Run VACUUM FULL.
        VacuumLite = "DELTA_CANNOT_VACUUM_LITE",
        /// A deletion vector does not match its checksum.
        DeletionVectorChecksum = "DELTA_DELETION_VECTOR_CHECKSUM_MISMATCH",
        /// A partition value does not fit its column's type.
        PartitionValue = "DELTA_FAILED_CAST_PARTITION_VALUE",
        /// The stream's checkpoint was written by a later release.
        OffsetTooNew = "DELTA_INVALID_FORMAT_FROM_SOURCE_VERSION",
        /// An offset in the stream's checkpoint is damaged.
        OffsetDamaged = "DELTA_INVALID_SOURCE_OFFSET_FORMAT",
        /// The log no longer has the version at which the stream began.
        LogFileNotFound = "DELTA_LOG_FILE_NOT_FOUND_FOR_STREAMING_SOURCE",
        /// The stream needs a version that log clean-up has deleted.
        MissingVersions = "DELTA_MISSING_FILES_UNEXPECTED_VERSION",
        /// Row tracking cannot be both on and suspended.
        RowTrackingSuspended = "DELTA_ROW_TRACKING_ILLEGAL_PROPERTY_COMBINATION",
        /// The schema of a stream's source changed. Restart the query.
        StreamSchemaChanged = "DELTA_SCHEMA_CHANGED_WITH_VERSION",
        /// The log has no protocol or no metadata.
        StateRecovery = "DELTA_STATE_RECOVER_ERROR",
        /// A column of a stream's source was renamed, dropped or widened. Set the option that the message
        /// names.
        StreamNeedsConsent = "DELTA_STREAMING_CANNOT_CONTINUE_PROCESSING_POST_SCHEMA_EVOLUTION",
        /// The stream has recorded a new definition of its source. Restart the query.
        StreamDefinitionLogged = "DELTA_STREAMING_METADATA_EVOLUTION",
        /// An entry of the stream's schema log is damaged, or is from a later release.
        SchemaLogDamaged = "DELTA_STREAMING_SCHEMA_LOG_DESERIALIZE_FAILED",
        /// The change data feed needs the name of one of the table's columns.
        ReservedFeedColumn = "DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS",
        /// A DeltaTable was used inside a task.
        TableOnExecutor = "DELTA_TABLE_FOUND_IN_EXECUTOR",
        /// The start of the log is gone, and no checkpoint stands for it.
        TruncatedLog = "DELTA_TRUNCATED_TRANSACTION_LOG",
        /// A clone would replace a table that has rows.
        CloneOverRows = "DELTA_UNSUPPORTED_NON_EMPTY_CLONE",
        /// The schema records a change of type that is no widening.
        UnsupportedTypeChange = "DELTA_UNSUPPORTED_TYPE_CHANGE_IN_SCHEMA",
        /// A commit is missing from the middle of the log.
        VersionsNotContiguous = "DELTA_VERSIONS_NOT_CONTIGUOUS",
        /// The stream's checkpoint belongs to another table, or to an earlier one at this path.
        OtherTable = "DIFFERENT_DELTA_TABLE_READ_BY_STREAMING_SOURCE",
        /// The store did not say whether the commit was made. Look at the history before you try again.
        CommitUnknown = "FERROLAKE_COMMIT_STATE_UNKNOWN",
        /// A file of the log, or a deletion vector, is damaged.
        Corrupt = "FERROLAKE_CORRUPT_FILE",
        /// A `RowWriter` lost rows, so its task failed and nothing was committed.
        EpochLost = "FERROLAKE_EPOCH_LOST",
        /// A VACUUM deleted files that this commit needs. Nothing was committed.
        FilesVacuumed = "FERROLAKE_FILES_VACUUMED",
        /// A file of the log, or a deletion vector, is gone.
        FileNotFound = "FERROLAKE_FILE_NOT_FOUND",
        /// Ferrolake has a fault. Please report it with the message.
        Internal = "FERROLAKE_INTERNAL",
        /// The LogStore that the settings name cannot be loaded.
        LogStore = "FERROLAKE_LOG_STORE",
        /// The jar's native library cannot be loaded on this machine.
        NoLibrary = "FERROLAKE_NO_LIBRARY",
        /// The file system or the object store failed.
        Storage = "FERROLAKE_STORAGE",
        /// A new column has a name that the change data feed needs.
        ReservedColumnWritten = "RESERVED_CDC_COLUMNS_ON_WRITE",
    }

    /// `SparkException`: what Spark's own Parquet reader and writer would raise.
    Spark {
        /// A data file of this version is gone, most often through VACUUM.
        DataFileMissing = "FAILED_READ_FILE.FILE_NOT_EXIST",
        /// A data file is damaged, or is not Parquet.
        DataFileUnreadable = "FAILED_READ_FILE.NO_HINT",
        /// A data file stores a column in a type that the table's cannot be read from.
        ColumnTypeMismatch = "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
        /// The job lacks the keys for an encrypted file, or would copy its values into a file in the clear.
        Encryption = "FERROLAKE_ENCRYPTION",
        /// A file has very old dates and does not name its calendar. Set the rebase mode for reading.
        ReadAncientDatetime = "INCONSISTENT_BEHAVIOR_CROSS_VERSION.READ_ANCIENT_DATETIME",
        /// A row has very old dates. Set the rebase mode for writing.
        WriteAncientDatetime = "INCONSISTENT_BEHAVIOR_CROSS_VERSION.WRITE_ANCIENT_DATETIME",
    }

    /// `TaskKilledException`: the work was stopped from outside.
    Cancelled {
        /// Spark cancelled the task.
        Cancelled = "FERROLAKE_CANCELLED",
    }

    /// `ConcurrentAppendException`: the commit lost to another one.
    ConcurrentAppend {
        /// Another commit added rows that this statement should have read. Run it again.
        ConcurrentAppend = "DELTA_CONCURRENT_APPEND.WITHOUT_HINT",
        /// Another commit added rows to a partition that this statement read. Run it again.
        ConcurrentAppendInPartition = "DELTA_CONCURRENT_APPEND.WITH_PARTITION_HINT",
    }

    /// `ConcurrentDeleteReadException`: the commit lost to another one.
    ConcurrentDeleteRead {
        /// Another commit removed a file that this statement read. Run it again.
        ConcurrentDeleteRead = "DELTA_CONCURRENT_DELETE_READ.WITHOUT_HINT",
        /// Another commit removed a file from a partition that this statement read. Run it again.
        ConcurrentDeleteReadInPartition = "DELTA_CONCURRENT_DELETE_READ.WITH_PARTITION_HINT",
    }

    /// `ConcurrentDeleteDeleteException`: the commit lost to another one.
    ConcurrentDeleteDelete {
        /// Another commit removed a file that this one removes. Run it again.
        ConcurrentDeleteDelete = "DELTA_CONCURRENT_DELETE_DELETE.WITHOUT_HINT",
    }

    /// `ConcurrentTransactionException`: the commit lost to another one.
    ConcurrentTransaction {
        /// Another commit used the same `txnAppId`, or two streams share a checkpoint.
        ConcurrentTransaction = "DELTA_CONCURRENT_TRANSACTION",
    }

    /// `ConcurrentWriteException`: the commit lost to another one.
    ConcurrentWrite {
        /// The table was replaced, or its files changed, while the statement ran.
        ConcurrentWrite = "DELTA_CONCURRENT_WRITE",
    }

    /// `MetadataChangedException`: the commit lost to another one.
    MetadataChanged {
        /// Another commit changed the schema or the properties. Run the statement again.
        MetadataChanged = "DELTA_METADATA_CHANGED",
    }

    /// `ProtocolChangedException`: the commit lost to another one.
    ProtocolChanged {
        /// Another commit created the table or changed its protocol. Run the statement again.
        ProtocolChanged = "DELTA_PROTOCOL_CHANGED",
    }
}
