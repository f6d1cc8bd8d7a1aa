//! Arrow's types and ours.

use arrow_schema::{DataType, TimeUnit};

use crate::expr::{DType, TimeUnit as Unit};

/// Each dtype that Arrow has, as a type without a time zone.
const TYPES: [(DType, DataType); 21] = [
    (DType::Bool, DataType::Boolean),
    (DType::I8, DataType::Int8),
    (DType::I16, DataType::Int16),
    (DType::I32, DataType::Int32),
    (DType::I64, DataType::Int64),
    (DType::U8, DataType::UInt8),
    (DType::U16, DataType::UInt16),
    (DType::U32, DataType::UInt32),
    (DType::U64, DataType::UInt64),
    (DType::F16, DataType::Float16),
    (DType::F32, DataType::Float32),
    (DType::F64, DataType::Float64),
    (DType::Date(Unit::Days), DataType::Date32),
    (DType::Date(Unit::Seconds), DataType::Timestamp(TimeUnit::Second, None)),
    (DType::Date(Unit::Milliseconds), DataType::Timestamp(TimeUnit::Millisecond, None)),
    (DType::Date(Unit::Microseconds), DataType::Timestamp(TimeUnit::Microsecond, None)),
    (DType::Date(Unit::Nanoseconds), DataType::Timestamp(TimeUnit::Nanosecond, None)),
    (DType::Duration(Unit::Seconds), DataType::Duration(TimeUnit::Second)),
    (DType::Duration(Unit::Milliseconds), DataType::Duration(TimeUnit::Millisecond)),
    (DType::Duration(Unit::Microseconds), DataType::Duration(TimeUnit::Microsecond)),
    (DType::Duration(Unit::Nanoseconds), DataType::Duration(TimeUnit::Nanosecond)),
];

pub(super) fn dtype_of(ty: &DataType) -> Option<DType> {
    let naive = match ty {
        DataType::Timestamp(unit, _) => &DataType::Timestamp(*unit, None),
        DataType::Date64 => &DataType::Timestamp(TimeUnit::Millisecond, None),
        other => other,
    };
    TYPES.into_iter().find(|(_, known)| known == naive).map(|(dtype, _)| dtype)
}

pub(super) fn type_of(dtype: DType) -> Option<DataType> {
    TYPES.into_iter().find(|(known, _)| *known == dtype).map(|(_, ty)| ty)
}
