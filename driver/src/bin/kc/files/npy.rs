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
    let (from, to) = (array.bytes(), by_rows.bytes_mut());
    match size {
        1 => reverse_axes::<1>(from, to, &shape),
        2 => reverse_axes::<2>(from, to, &shape),
        4 => reverse_axes::<4>(from, to, &shape),
        _ => reverse_axes::<8>(from, to, &shape),
    }
    Ok(by_rows)
}

/// Takes elements of `SIZE` bytes from Fortran's order to C's, in tiles that keep both ends in the cache.
fn reverse_axes<const SIZE: usize>(from: &[u8], to: &mut [u8], shape: &[usize]) {
    const TILE: usize = 32;
    let &[rows, ref middle @ .., columns] = shape else { return to.copy_from_slice(from) };
    let (from, to) = (from.as_chunks::<SIZE>().0, to.as_chunks_mut::<SIZE>().0);
    // With an empty axis, the others may be of any length.
    let planes = if from.is_empty() { 0 } else { middle.iter().product() };
    for plane in 0..planes {
        let digit = |(reversed, rest): (usize, usize), extent: &usize| {
            (reversed * extent + rest % extent, rest / extent)
        };
        let (source_plane, _) = middle.iter().rev().fold((0, plane), digit);
        for (top, left) in
            (0..rows).step_by(TILE).flat_map(|top| (0..columns).step_by(TILE).map(move |left| (top, left)))
        {
            for row in top..rows.min(top + TILE) {
                for column in left..columns.min(left + TILE) {
                    to[(row * planes + plane) * columns + column] =
                        from[(column * planes + source_plane) * rows + row];
                }
            }
        }
    }
}

pub fn write(file: &mut impl Write, array: &Array) -> Result<(), Cause> {
    let (_, name) = TYPES.iter().find(|(number, _)| *number == array.number()).expect("every type is listed");
    let order = if array.number().bytes() == 1 { '|' } else { '<' };
    let shape: Vec<u64> = array.shape().iter().map(|&extent| extent as u64).collect();
    let options =
        npyz::WriteOptions::new_header_only().dtype(DType::Plain(format!("{order}{name}").parse()?));
    Ok(options.shape(&shape).writer(file).write_header_only()?.write_all(array.bytes())?)
}
