//! Sizes that the server's allocator does not round up, so that no memory is wasted or goes uncounted.

/// The least such size that holds `wanted` bytes or words. There are four to a doubling.
pub fn size_for(wanted: usize) -> usize {
    wanted.next_multiple_of((wanted.next_power_of_two() / 8).max(1))
}
