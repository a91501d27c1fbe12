// NOT RUN: written against the source of LiteRT's Swift API, and never compiled.
// Add the Swift package https://github.com/google-ai-edge/LiteRT-Swift, with its product LiteRT.
import LiteRT

/// Call it from one thread at a time, and not from the main one.
final class Translator {
  enum Fault: Error {
    case tooLong(mostBytes: Int)
    case textLost(status: Int32)
  }

  private let model: CompiledModel
  private let inputs: [TensorBuffer]
  private let outputs: [TensorBuffer]
  private var buffers: [String: TensorBuffer] = [:]

  init(path: String) throws {
    model = try CompiledModel(filePath: path, environment: Environment())
    inputs = try model.createInputBuffers()
    outputs = try model.createOutputBuffers()
    for (n, buffer) in inputs.enumerated() { buffers[try model.inputName(inputIndex: n)] = buffer }
    for (n, buffer) in outputs.enumerated() { buffers[try model.outputName(outputIndex: n)] = buffer }
  }

  func translate(_ text: String) throws -> String {
    let bytes = text.utf8.map(Int32.init)
    let room = try read("text").count
    guard bytes.count <= room else { throw Fault.tooLong(mostBytes: room) }
    try buffers["text"]!.write(bytes + [Int32](repeating: 0, count: room - bytes.count))
    try buffers["length"]!.write([Int32(bytes.count)])
    try model.run(inputs: inputs, outputs: outputs)
    let status = try read("status")[0]
    guard status == 0 else { throw Fault.textLost(status: status) }
    let written = try read("translation").prefix(Int(read("translation_length")[0]))
    return String(decoding: written.map { UInt8($0) }, as: UTF8.self)
  }

  private func read(_ name: String) throws -> [Int32] { try buffers[name]!.read() }
}
