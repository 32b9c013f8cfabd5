from tmnn.exports.tensor_files import read_arrays  # FORWARD
