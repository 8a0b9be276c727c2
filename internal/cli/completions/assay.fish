# Completion for assay in fish. Load it with: assay completion fish | source
function __assay_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    $words[1] __complete $words[2..-1] "$word" 2>/dev/null
end
complete -c assay -f -a '(__assay_complete)[2..-1]'
complete -c assay -F -n 'contains -- files (__assay_complete)[1]'
