//! NumPy's `.npy` format.

use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::path::Path;

use kc::{Array, Number};
use npyz::{DType, Endianness, NpyHeader, Order, WriterBuilder};

use super::Cause;

const TYPES: [(Number, &str); 12] = [
    (Number::Bool, "b1"),
    (Number::I8, "i1"),
    (Number::U8, "u1"),
    (Number::I16, "i2"),
    (Number::U16, "u2"),
    (Number::I32, "i4"),
    (Number::U32, "u4"),
    (Number::I64, "i8"),
    (Number::U64, "u8"),
    (Number::F16, "f2"),
    (Number::F32, "f4"),
    (Number::F64, "f8"),
];

pub fn read(path: &Path) -> Result<Array, Cause> {
    let mut file = BufReader::new(File::open(path)?);
    let header =
        NpyHeader::from_reader(&mut file).map_err(|error| format!("it is no `.npy` file ({error})"))?;
    let unsupported =
        || format!("its elements are {}, not booleans, integers or floats", header.dtype().descr());
    let DType::Plain(ty) = header.dtype() else { return Err(unsupported().into()) };
    let &(number, _) =
        TYPES.iter().find(|(_, name)| ty.to_string()[1..] == **name).ok_or_else(unsupported)?;
    let shape: Vec<usize> = header.shape().iter().map(|&extent| extent as usize).collect();
    let zeros =
        || Array::zeros(number, &shape).map_err(|_| format!("its shape {shape:?} does not fit in memory"));
    let mut array = zeros()?;
    file.read_exact(array.bytes_mut())
        .map_err(|error| format!("it is cut short of its shape {shape:?} ({error})"))?;

    let size = number.bytes() as usize;
    if ty.endianness() == Endianness::Big {
        array.bytes_mut().chunks_exact_mut(size).for_each(<[u8]>::reverse);
    }
    if header.order() == Order::C {
        return Ok(array);
    }
    let mut by_rows = zeros()?;
    for (mut index, place) in by_rows.bytes_mut().chunks_exact_mut(size).enumerate() {
        let mut source = 0;
        for &extent in shape.iter().rev() {
            source = source * extent + index % extent;
            index /= extent;
        }
        place.copy_from_slice(&array.bytes()[source * size..][..size]);
    }
    Ok(by_rows)
}

pub fn write(file: &mut impl Write, array: &Array) -> Result<(), Cause> {
    let (_, name) = TYPES.iter().find(|(number, _)| *number == array.number()).expect("every type is listed");
    let order = if array.number().bytes() == 1 { '|' } else { '<' };
    let shape: Vec<u64> = array.shape().iter().map(|&extent| extent as u64).collect();
    let options =
        npyz::WriteOptions::new_header_only().dtype(DType::Plain(format!("{order}{name}").parse()?));
    Ok(options.shape(&shape).writer(file).write_header_only()?.write_all(array.bytes())?)
}
