//! Faults where two things meet, and replies that wait for replicas.
